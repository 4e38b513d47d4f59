import gzip
import json
import pickle

import numpy as np
import pytest

from slt_fairseq import InputError
from support.commands import SHARED, needs_shared
from support.corpora import cuts, mark_of, marks


@needs_shared
@pytest.mark.parametrize("final_stop", [False, True])
def test_phoenix_references_all_end_alike(lab, final_stop):
    options = {
        "train": SHARED / "phoenix14t" / "PHOENIX-2014-T.train-complex-annotation.corpus.csv",
        "dev": SHARED / "phoenix14t" / "PHOENIX-2014-T.test.corpus.csv",
        "clips": lab.folder,
    }
    lab.record("train/11August_2010_Wednesday_tagesschau-1")
    lab.record("test/25October_2010_Monday_tagesschau-17")
    folder = lab.prepare("phoenix14t", **options, skip_missing=True, final_stop=final_stop)
    [first] = folder.split("train").entries
    [second] = folder.split("dev").entries
    assert first.text.endswith(" .") == second.text.endswith(" .") == final_stop
    assert second.signer == "Signer01"
    assert second.gloss.startswith("REGEN SCHNEE")
    assert "line 3" in lab.notices


def test_csl_daily_from_its_own_label_file(lab):
    labels = {"label_char": list("他是谁？"), "label_gloss": ["他", "谁"], "signer": 3}
    info = [{"name": name, **labels} for name in "abc"]
    lab.path("labels.pkl").write_bytes(pickle.dumps({"info": info}))
    splits = lab.write("split.txt", "name|split\na|train\nb|dev\nz|train\n")
    lab.record(*"abc")
    folder = lab.prepare(
        "csl-daily", labels=lab.path("labels.pkl"), splits=splits, clips=lab.folder
    )
    assert folder.split("dev").texts == ["他是谁？"]
    assert folder.description.tokenizer.kind == "char"
    assert "z has no labels" in lab.notices
    assert "c is in no split" in lab.notices


def test_csl_daily_never_makes_splits_of_its_own(lab):
    labels = [write_label_dict(lab, split) for split in ("train", "dev", "test")]
    splits = lab.write("split.txt", "name|split\ntrain1|\ndev1|\ntest1|\n")
    with pytest.raises(InputError, match="line 2: the split is empty"):
        lab.prepare("csl-daily", labels=labels, splits=splits, source="gloss")


def write_label_dict(lab, split):
    name = f"{split}1"
    row = {
        "name": name,
        "gloss": ["SUN", "WARM"],
        "text": "it is warm",
        "video_path": f"{name}.mp4",
    }
    lab.path(f"labels.{split}").write_bytes(gzip.compress(pickle.dumps({name: row})))
    lab.record(f"clips/{name}")
    return lab.path(f"labels.{split}")


@pytest.mark.parametrize("form", ["uni-sign", "gfslt-vlp", "table", "csl-daily"])
def test_label_pickles_of_gfslt_and_uni_sign(lab, form):
    files = {split: write_label_dict(lab, split) for split in ("train", "dev")}
    if form == "csl-daily":
        splits = lab.write("split.txt", "name|split\ntrain1|train\ndev1|dev\n")
        files = {"labels": files.values(), "splits": splits}
    dev = lab.prepare(form, **files, clips=lab.folder / "clips").split("dev")
    assert [(entry.id, entry.gloss) for entry in dev.entries] == [("dev1", "SUN WARM")]
    assert marks(dev) == [mark_of("clips/dev1")]


def test_signjoey_names_the_format_of_a_label_pickle(lab):
    with pytest.raises(InputError, match="slt prepare uni-sign"):
        lab.split(write_label_dict(lab, "train"), "signjoey")


def test_sp10_goes_into_english(lab):
    signs = [
        {"lang": "zh", "text": "你好", "video_url": "u"},
        {"lang": "en", "text": "hello", "video_url": "u"},
        {"lang": "is", "text": "halló", "video_url": None},
    ]
    labels = lab.write("dev.json", json.dumps([{"id": 2, "sign_list": signs}]))
    lab.record("train/1/zh", "train/1/en", "dev/2/zh", "dev/2/en")
    split = lab.split(labels, "sp10", clips=lab.folder)
    assert [(entry.id, entry.language) for entry in split.entries] == [
        ("2/zh", "zh"),
        ("2/en", "en"),
    ]
    assert split.texts == ["hello", "hello"]
    assert marks(split) == [mark_of("dev/2/zh"), mark_of("dev/2/en")]


@needs_shared
def test_how2sign_cuts_only_uncut_videos(lab):
    table = SHARED / "how2sign" / "how2sign_realigned_val.csv"
    lab.record("-d5dN54tH2E_0-1-rgb_front", "-d5dN54tH2E-1-rgb_front", frames=2000)
    split = lab.split(table, "how2sign", clips=lab.folder, skip_missing=True)
    assert cuts(split)[:2] == [(0, 1999), (206, 242)]
    assert split.texts[1] == "I call it painting the wall."


def test_how2sign_i3d_ignores_offsets_into_the_uncut_video(lab):
    header = "id|signs_file|signs_offset|signs_length|translation|glosses|signer_id"
    table = lab.table("val.tsv", header, "x|/path_to_features/x-1.npy|324|165|Hi.||")
    lab.record("val/x-1", frames=8)
    assert cuts(lab.split(table, "how2sign", clips=lab.folder)) == [(0, 7)]


@needs_shared
def test_skeletons_lose_their_progress_counter(lab):
    corpus = SHARED / "progressive_transformers"
    folder = lab.prepare(
        "progressive-transformers", train=corpus / "train", dev=corpus / "dev.skels"
    )
    dev = folder.split("dev")
    values = np.array((corpus / "dev.skels").read_text().split("\n")[1].split(), np.float32)
    np.testing.assert_array_equal(dev.frames(1), values.reshape(-1, 151)[:, :150])
    assert dev.entries[0].gloss == "DRUCK TIEF KOMMEN"
