import pytest

from slt_fairseq import InputError
from slt_fairseq.data.prepared import PreparedFolder
from support.corpora import cuts, ids

HEADER = "id|features|start|end|signer|text"


def signers(folder, split):
    return {entry.signer for entry in folder.split(split).entries}


@pytest.fixture
def tables(lab):
    """A table and one long recording for each of three signers."""
    paths = []
    for signer in ("Ann", "Bob", "Cem"):
        lab.record(signer)
        rows = [f"{signer}{n}|{signer}.npy|{n}|{n + 1}|{signer}|word {n}" for n in range(10)]
        paths.append(lab.table(f"{signer}.tsv", HEADER, *rows))
    return paths


@pytest.mark.parametrize("by", ["recording", "signer"])
def test_shares_keep_each_group_whole_in_any_order_of_the_files(lab, tables, by):
    found = []
    for files in (tables, tables[::-1]):
        folder = lab.prepare(files=files, split_by=by)
        found.append([signers(folder, name) for name in ("train", "dev", "test")])
    assert found[0] == found[1]
    assert sorted(name for group in found[0] for name in group) == ["Ann", "Bob", "Cem"]


@pytest.mark.parametrize("count", [2, 3])
def test_a_dev_signer_is_suggested_only_if_one_can_be_spared(lab, tables, count):
    lab.prepare(files=tables[:count], test_signer=["Ann"])
    assert "dev is the last 10%" in lab.notices
    assert ("--split-by signer" in lab.notices) == (count == 3)


def test_a_name_in_another_case_is_the_same_signer(lab):
    lab.record("a", "b", "c")
    rows = ["a|a.npy|||Anna|hi", "b|b.npy|||anna|hi", "c|c.npy|||Ben|hi"]
    table = lab.table("all.tsv", HEADER, *rows)
    with pytest.raises(InputError, match="there are 2 signers"):
        lab.prepare(files=table, split_by="signer")
    folder = lab.prepare(files=table, split_by="signer", test_share=0)
    assert sorted(ids(folder.split(name)) for name in ("train", "dev")) == [["a", "b"], ["c"]]
    assert "'anna' and 'Anna' are taken for one person" in lab.notices


def test_a_split_column_is_followed(lab):
    lab.record("a", "b", "c")
    rows = ["a.npy|hi|test", "b.npy|hi|Train", "c.npy|hi|val"]
    table = lab.table("all.tsv", "video|text|split", *rows)
    folder = lab.prepare(files=table)
    assert [ids(folder.split(name)) for name in folder.split_names] == [
        ["all/2"],
        ["all/3"],
        ["all/1"],
    ]
    with pytest.raises(InputError, match="all rows are given as --train"):
        lab.split(table)


def test_a_test_signer_is_in_no_other_split(lab, tables):
    folder = lab.prepare(files=tables, test_signer="bob")
    assert signers(folder, "test") == {"Bob"}
    assert signers(folder, "train") == signers(folder, "dev") == {"Ann", "Cem"}
    assert [len(folder.split(name)) for name in ("train", "dev", "test")] == [18, 2, 10]
    assert cuts(folder.split("dev")) == [(90, 99), (90, 99)]


def test_dev_may_be_another_signer(lab, tables):
    folder = lab.prepare(files=tables, test_signer="Bob", split_by="signer")
    assert len(signers(folder, "dev")) == 1
    assert signers(folder, "train") ^ signers(folder, "dev") == {"Ann", "Cem"}


def test_dev_is_cut_where_no_clips_overlap(lab, tables):
    rows = [f"a{n}|Ann.npy|{n}|{n + 1.2 if n > 6 else n + 1}|Ann|hi" for n in range(9)]
    lab.table("Ann.tsv", HEADER, *rows)
    folder = lab.prepare(files=tables[:2], test_signer="Bob", dev_share=0.2)
    assert ids(folder.split("dev")) == ["a7", "a8"]


def test_short_clips_of_one_table_make_folds(lab):
    names = [f"clip{number}" for number in range(30)]
    lab.record(*names, frames=3)
    rows = [f"{name}|{name}.npy|||signer {n % 3}|hi" for n, name in enumerate(names)]
    table = lab.table("all.tsv", HEADER, *rows)
    lab.prepare_all(files=table, folds=True)
    folders = lab.prepare_all(files=table, folds=True)
    assert [folder.path.name for folder in folders] == ["signer_0", "signer_1", "signer_2"]
    for number, folder in enumerate(folders):
        assert signers(folder, "test") == {f"signer {number}"}
        assert f"signer {number}" not in signers(folder, "train") | signers(folder, "dev")
        assert [len(folder.split(name)) for name in ("train", "dev", "test")] == [18, 2, 10]
    with pytest.raises(InputError, match=r"Name one, such as .*signer_0"):
        PreparedFolder(lab.out)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test_signer": "Dan"}, "no signer 'Dan', only Ann, Bob, Cem"),
        ({"test_signer": ["Ann", "Bob", "Cem"]}, "no signer is left"),
        ({"folds": True, "test_share": 0.2}, "--test-share does not apply"),
        ({"folds": True, "test_signer": "Ann"}, "not both"),
        ({"dev_share": 0}, "--dev-share must be above 0"),
    ],
)
def test_rules_that_cannot_be_followed(lab, tables, options, message):
    with pytest.raises(InputError, match=message):
        lab.prepare(files=tables, **options)


def test_a_rule_is_not_ignored_beside_given_splits(lab, tables):
    with pytest.raises(InputError, match="are the splits already"):
        lab.prepare(train=tables[0], dev=tables[1], test_signer="Ann")
