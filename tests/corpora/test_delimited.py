import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slt_fairseq import InputError
from slt_fairseq.corpora.delimited import read_rows, seconds_in


@pytest.fixture
def read(tmp_path):
    def rows(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return [(row["id"], row["text"]) for _, row in read_rows(path, ("id", "text"))]

    return rows


@pytest.mark.parametrize(
    "content",
    [
        "id\ttext\n007\tnull\n-x\tNA\n",
        "\ufeffID;Text\r\n007;null\r\n;\r\n\r\n-x;NA",
        "Our corpus, 2027\n\nsep=,\n id , TEXT ,,\n007, null,,\n-x,NA,,\n",
        '"text"|"id"\n"null"|"007"\n"NA"|"-x"\n',
        "| id | text |\n|---|---|\n| 007 | null |\n| -x | NA |\n",
        ",id,text\n0,007,null\n,id,text\n1,-x,NA\n",
    ],
)
def test_files_as_people_save_them(read, content):
    assert read(content) == [("007", "null"), ("-x", "NA")]


def test_a_quoted_cell_of_three_lines_with_commas(read):
    text = "first, then\nsecond, third, and\nlast, too"
    assert read(f'id,text\n1,"{text}"\n2,next\n') == [("1", text), ("2", "next")]


def test_stray_marks_never_swallow_rows(read):
    content = 'id,text\n1,"he began\n2,went on\n3,and ended"\n'
    assert len(read(content.replace(",", "\t"))) == 3
    with pytest.raises(InputError, match="line 2: the quotation mark here and that in line 4"):
        read(content)


@pytest.mark.parametrize("separator", "\t,;")
def test_an_unbalanced_quotation_mark_is_text(read, separator):
    rows = [("1", '"he began'), ("2", 'a 5" nail'), ("3", 'and ended"'), ("4", '"so" she said')]
    assert read("".join(f"{a}{separator}{b}\n" for a, b in [("id", "text"), *rows])) == rows


def test_a_tab_separated_file_keeps_the_writers_own_quotation_marks(read):
    assert read('id\ttext\n1\t"Hello"\n2\t"say ""hi"""\n') == [("1", '"Hello"'), ("2", 'say "hi"')]


@given(
    st.lists(st.text('ab ",;|\t', min_size=1).map(lambda text: f"x{text}y"), max_size=4),
    st.sampled_from("\t,;"),
    st.booleans(),
)
def test_whatever_a_spreadsheet_quotes_comes_back(read, texts, separator, quote_all):
    rows = [(str(number), text) for number, text in enumerate([*texts, "two\nlines"])]
    file = io.StringIO()
    quoting = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    csv.writer(file, delimiter=separator, quoting=quoting).writerows([("id", "text"), *rows])
    assert read(file.getvalue()) == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,text\n1,well, then\n", "line 2: a cell lies under no column"),
        ("id,text,\n1,well, then\n", "line 2: a cell lies under no column"),
        ("id,words\n", "no header row has the columns id, text"),
        ("id,text,Text\n", "two columns are called 'text'"),
        ("id,text\n1,grün\n".encode("latin-1"), "line 2: this is not UTF-8"),
    ],
)
def test_what_cannot_be_read_is_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_times():
    for text, seconds in {
        "12.5": 12.5,
        "12,5": 12.5,
        "0:01:02.5": 62.5,
        "0,250": 0.25,
        "1.200,75": 1200.75,
        "1 210": 1210,
        "": None,
    }.items():
        assert seconds_in({"start": text}, "start") == seconds
    for text in ("1,250", "-1", "nan", "soon"):
        with pytest.raises(InputError, match="start is"):
            seconds_in({"start": text}, "start")
