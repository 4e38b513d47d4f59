import datetime

import numpy as np
import openpyxl
import pytest

from slt_fairseq import InputError
from slt_fairseq.corpora.clip import Clip
from slt_fairseq.corpora.formats import LABEL_FORMATS, LabelFormat
from slt_fairseq.corpora.labels import read_clips
from support.commands import slt
from support.corpora import cuts, ids, mark_of, marks


@pytest.fixture(autouse=True)
def recording(lab):
    lab.record("talk")


@pytest.mark.parametrize(
    "header",
    [
        "id|features|text|gloss|signer|start|end",
        "Name|Video|Sentence|Glosses|Speaker|Start Time|End Time",
        "clip_id|file name|translation|orth|participant|start|stop",
        "key|video_path|caption|gloss|signer_id|Begin (s)|End (s)",
    ],
)
def test_common_column_names(lab, header):
    split = lab.split(lab.table("t.tsv", f"{header}|Topic", "a|talk.npy|hi|HI|Ann|1|3|x"))
    [entry] = split.entries
    assert (entry.id, entry.text, entry.gloss, entry.signer) == ("a", "hi", "HI", "Ann")
    assert cuts(split) == [(10, 29)]
    assert "t.tsv: unused columns: topic." in lab.notices


@pytest.mark.parametrize(
    ("header", "cells", "options"),
    [
        ("start_ms|end_ms", "1000|3000", {}),
        ("start|duration", "1|2", {}),
        ("start|end|duration", "1|3|9", {}),
        ("start|end", "25|75", {"time_unit": "25fps"}),
        ("von|bis", "1000|3000", {"column": ["start=Von", "end=bis"], "time_unit": "ms"}),
    ],
)
def test_ways_to_give_a_span(lab, header, cells, options):
    table = lab.table("t.tsv", f"video|text|{header}", f"talk.npy|hi|{cells}")
    assert cuts(lab.split(table, **options)) == [(10, 29)]


@pytest.mark.parametrize("header", ["start_frame|end_frame", "anfang|schluss", "start|offset"])
def test_times_that_are_not_understood_are_refused(lab, header):
    rows = ["a|talk.npy|good morning|1|3", "b|talk.npy|see you|5|7"]
    table = lab.table("t.tsv", f"id|features|text|{header}", *rows)
    with pytest.raises(InputError, match=f"{header.split('|')[1]} may say where each clip lies"):
        lab.split(table, skip_bad=True)
    assert cuts(lab.split(table, ignore_column=header.split("|"))) == [(0, 99), (0, 99)]


def test_beside_decimal_commas_a_point_may_mark_thousands(lab):
    rows = ["talk.npy|hi|1,5|3", "talk.npy|ho|1.100|1.210"]
    with pytest.raises(InputError, match=r"line 3: start is '1\.100', which may be thousands"):
        lab.split(lab.table("t.tsv", "video|text|start|end", *rows))


def test_other_numbers_are_not_taken_for_times(lab):
    lab.record("other")
    rows = ["a|talk.npy|hi|10|100|f|1990", "b|other.npy|ho|8|80|m|1985"]
    table = lab.table("t.tsv", "id|features|text|duration|n_frames|gender|born", *rows)
    assert cuts(lab.split(table)) == [(0, 99), (0, 99)]


def test_two_columns_that_could_be_the_text(lab):
    table = lab.table("t.tsv", "video|sentence|translation", "talk.npy|hallo|hello")
    with pytest.raises(InputError, match="sentence and translation could each be the text"):
        lab.split(table)
    assert lab.split(table, column="text=translation").texts == ["hello"]


def test_any_column_can_be_mapped(lab):
    table = lab.table("t.tsv", "Datei|Übersetzung|text", "talk.npy|hallo|hello")
    with pytest.raises(InputError, match="--column features=NAME"):
        lab.split(table)
    mapped = ["features=Datei", "text=Übersetzung"]
    assert lab.split(table, column=mapped).texts == ["hallo"]
    with pytest.raises(InputError, match="no column 'wer'"):
        lab.split(table, column=[*mapped, "signer=wer"])


@pytest.mark.parametrize(
    "rows",
    [["id|video|text", "a|videos/talk.mp4|hi"], ["video|text", "talk|hi"], ["id|text", "talk|hi"]],
)
def test_clips_are_found_in_the_folder_given(lab, rows):
    lab.record("features/talk")
    split = lab.split(lab.table("t.tsv", *rows), clips=lab.folder / "features")
    assert marks(split) == [mark_of("features/talk")]


def write_workbook(lab, *titles):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the corpus"])
    for title in titles:
        sheet = book.create_sheet(title)
        sheet.append(["Our corpus"])
        sheet.append(["ID", "Video", "Text", "Start", "End"])
        sheet.append([7, "talk.npy", f"two\nlines, {title}", 1.5, datetime.time(0, 0, 3)])
        sheet.append([])
        sheet.append([8.0, "talk.npy", 1989, 4, datetime.timedelta(seconds=5)])
        sheet["A3"].number_format = "000"
    book.save(lab.path("t.xlsx"))
    return lab.path("t.xlsx")


def test_a_workbook(lab):
    split = lab.split(write_workbook(lab, "all"))
    assert ids(split) == ["007", "8"]
    assert split.texts == ["two lines, all", "1989"]
    assert cuts(split) == [(15, 29), (40, 49)]


def test_a_sheet_is_never_chosen_in_silence(lab):
    book = write_workbook(lab, "old", "new")
    with pytest.raises(InputError, match="the sheets old, new all hold labels"):
        lab.split(book)
    assert lab.split(book, sheet="new").texts[0] == "two lines, new"


@pytest.mark.parametrize(
    ("name", "message"), [("t.xlsx", "not a whole Excel workbook"), ("t.ods", "Save it as .xlsx")]
)
def test_other_workbooks_are_named_as_such(lab, name, message):
    with pytest.raises(InputError, match=message):
        lab.split(lab.write(name, "PK"))


def test_one_run_lists_every_bad_row_and_one_flag_skips_them(lab):
    lab.write("torn.npy", "junk")
    np.save(lab.path("wide.npy"), np.ones((50, 3)))
    bad = [
        "wide|wide.npy|rare||",
        "torn|torn.npy|rare||",
        "gone|gone.npy|rare||",
        "mute|talk.npy||0|1",
        "soon|talk.npy|rare|soon|1",
        "late|talk.npy|rare|50|52",
        "more|talk.npy|rare|0|1|cells",
    ]
    good = ["a|talk.npy|fine|0|1", "b|talk.npy|fine|1|2"]
    train = lab.table("t.tsv", "id|features|text|start|end", *bad, *good, "a|talk.npy|rare|2|3")
    dev = lab.table("d.tsv", "id|features|text|start|end", "d|talk.npy|fine|8|9")
    command = ["prepare", "table", "--train", train, "--dev", dev, "--out", lab.out]
    command += ["--frame-ms", 100, "--teacher", "none"]
    places = [f"t.tsv, line {line}:" for line in (*range(2, 9), 11)]
    refusal = slt(*command)
    refusal.refused("--skip-bad")
    assert all(place in refusal.output for place in places)
    assert not [path for path in lab.folder.iterdir() if path.is_dir()]
    slt(*command, "--skip-missing").refused("--skip-bad")
    output = slt(*command, "--skip-bad").ok()
    assert all(place in output for place in places)
    assert "1 word tokens" in output


def test_a_format_of_ones_own(lab, monkeypatch):
    class Lines(LabelFormat):
        def read(self, path, reading):
            for number, line in enumerate(path.read_text().splitlines(), 1):
                name, text = line.split(maxsplit=1)
                yield Clip(f"{path}, line {number}", name, text, reading.locate(path, name))

    monkeypatch.setitem(LABEL_FORMATS, "lines", Lines)
    split = lab.split(lab.write("t.txt", "talk good morning"), "lines", clips=lab.folder)
    assert split.texts == ["good morning"]
    assert marks(split) == [mark_of("talk")]


def test_labels_can_be_read_alone(lab):
    table = lab.table("t.tsv", "video|text|note", "talk.npy|hi|x", "gone.npy|ho|y")
    [clip], notices = read_clips([table], skip_missing=True)
    assert (clip.id, clip.text, clip.path) == ("t/1", "hi", lab.path("talk.npy"))
    assert len(notices) == 2


@pytest.mark.parametrize(
    ("header", "cells", "unit"),
    [
        ("start|end", "00:00:01:00|00:00:02:24", "25fps"),
        ("start|end", "1000 ms|3000ms", None),
        ("start_ms|end_ms", "1 s|3s", None),
        ("start_ms|end_ms", "999.875|3000.5", None),
    ],
)
def test_a_cell_may_name_its_own_unit(lab, header, cells, unit):
    table = lab.table("t.tsv", f"video|text|{header}", f"talk.npy|hi|{cells}")
    assert cuts(lab.split(table, time_unit=unit)) == [(10, 29)]


@pytest.mark.parametrize(
    ("header", "first", "second", "message"),
    [
        ("start_ms|end_ms", "1.500|3.000", "4.000|5.000", "may be thousands"),
        ("start_ms|end_ms", "1|3", "4|5", "too short for a sign"),
        ("start|end", "00:00:01:10|00:00:03:00", "4|5", "--time-unit 25fps"),
        ("start|end", "1|3", "|", "line 3: the times are empty"),
        ("start|length", "1|2", "4|3", "length may say where each clip lies"),
        ("Anfang|Ende", "1|2", "4|5", "anfang, ende may say where each clip lies"),
        ("time", "0:01-0:03", "0:04 - 0:05", "divide it into the columns start and end"),
    ],
)
def test_no_row_gets_a_wrong_span_in_silence(lab, header, first, second, message):
    rows = [f"talk.npy|hi|{first}", f"talk.npy|ho|{second}"]
    with pytest.raises(InputError, match=message):
        lab.split(lab.table("t.tsv", f"video|text|{header}", *rows))


def test_whole_recordings_beside_cut_ones(lab):
    lab.record("other")
    train = lab.table("t.tsv", "video|text|start|end", "talk.npy|hi|25|75")
    dev = lab.table("d.tsv", "video|text|age", "other.npy|ho|18-30")
    folder = lab.prepare(train=train, dev=dev, time_unit="25fps")
    assert cuts(folder.split("train")) + cuts(folder.split("dev")) == [(10, 29), (0, 99)]
    with pytest.raises(InputError, match="no table has a start or end"):
        lab.split(dev, time_unit="25fps")


def test_a_split_column_is_known_by_its_content(lab):
    lab.record("a", "b", "c")
    rows = ["a.npy|one|Training", "b.npy|two|Validation", "c.npy|three|Test"]
    table = lab.table("t.tsv", "video|text|Subset", *rows)
    folder = lab.prepare(files=table)
    texts = [folder.split(name).texts for name in ("train", "dev", "test")]
    assert texts == [["one"], ["two"], ["three"]]
    with pytest.raises(InputError, match="all rows are given as --train"):
        lab.split(table)
    assert len(lab.split(table, ignore_column="subset")) == 3


def test_sentence_numbers_are_not_taken_for_the_text(lab):
    table = lab.table("t.tsv", "video|sentence|english", "talk.npy|1|hello")
    with pytest.raises(InputError, match="sentence holds only numbers"):
        lab.split(table)
    assert lab.split(table, column="text=english").texts == ["hello"]


def test_a_comma_in_the_text_does_not_shift_it_into_an_empty_cell(lab):
    table = lab.write("t.csv", "video,text,signer\ntalk.npy,hello, world,\ntalk.npy,hi,Ann,\n")
    assert lab.split(table, skip_bad=True).texts == ["hi"]
    assert "line 2: a cell lies under no column" in lab.notices


def test_formulas_without_a_value_are_bad_rows(lab):
    book = openpyxl.Workbook()
    book.active.append(["video", "text", "signer", "note"])
    book.active.append(["talk.npy", "two_x000D_\nlines", None, "=1+1"])
    book.active.append(["talk.npy", "#N/A", "Ann"])
    book.active.append(["talk.npy", "hi", "=C3"])
    book.active["C2"].number_format = "0.0"
    book.save(lab.path("t.xlsx"))
    [entry] = lab.split(lab.path("t.xlsx"), skip_bad=True).entries
    assert (entry.text, entry.signer) == ("two lines", "")
    assert "row 3: text is #N/A" in lab.notices
    assert "row 4: signer is a formula without a saved value" in lab.notices


def test_one_recording_cannot_be_split(lab):
    table = lab.table("t.tsv", "video|text|start|end", "talk.npy|hi|1|2", "talk.npy|ho|3|4")
    with pytest.raises(InputError, match="all clips have one recording"):
        lab.prepare(files=table)
