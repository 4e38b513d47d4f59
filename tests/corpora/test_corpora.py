import json
import pickle
import shutil

import numpy as np
import pympi
import pytest

from slt_fairseq.data.prepared import PreparedFolder
from support.commands import SHARED, needs_shared, slt


@pytest.fixture
def prepare(tmp_path):
    """Write features with these names, in which frame t holds t, and prepare a corpus from them."""

    def run(form, names, *flags, frames=8):
        for number, name in enumerate(names):
            (path := tmp_path / "clips" / f"{name}.npy").parent.mkdir(parents=True, exist_ok=True)
            np.save(path, np.stack([np.arange(frames), np.full(frames, number)], 1))
        clips = ["--clips", tmp_path / "clips"] if names else []
        result = slt(
            "prepare",
            form,
            *flags,
            *clips,
            "--allow-leaks",
            "--frame-ms",
            100,
            "--teacher",
            "none",
            "--out",
            tmp_path / "out",
        )
        return result, PreparedFolder(tmp_path / "out") if result.status == 0 else None

    return run


@needs_shared
@pytest.mark.parametrize("stop", [[], ["--final-stop"]])
def test_phoenix_references_all_end_alike(prepare, stop):
    train, dev = (
        SHARED / "phoenix14t" / f"PHOENIX-2014-T.{name}.corpus.csv"
        for name in ("train-complex-annotation", "test")
    )
    names = [
        "train/11August_2010_Wednesday_tagesschau-1",
        "test/25October_2010_Monday_tagesschau-17",
    ]
    prepare("phoenix14t", names, "--train", train, "--dev", dev)[0].refused(
        "line 3", "--skip-missing"
    )
    result, folder = prepare(
        "phoenix14t", names, "--train", train, "--dev", dev, "--skip-missing", *stop
    )
    [first], [second] = folder.split("train").entries, folder.split("dev").entries
    assert [first.text.endswith(" ."), second.text.endswith(" .")] == [bool(stop)] * 2
    assert (
        second.signer == "Signer01"
        and second.gloss.startswith("REGEN SCHNEE")
        and "is left out" in result.output
    )


def test_csl_daily_from_its_own_label_file(prepare, tmp_path):
    info = [
        {"name": name, "label_char": list("他是谁？"), "label_gloss": ["他", "谁"], "signer": 3}
        for name in "abc"
    ]
    (tmp_path / "labels.pkl").write_bytes(pickle.dumps({"info": info}))
    (tmp_path / "split.txt").write_text("name|split\na|train\nb|dev\nz|train\n")
    result, folder = prepare(
        "csl-daily", "abc", "--labels", tmp_path / "labels.pkl", "--splits", tmp_path / "split.txt"
    )
    assert folder.split("dev").texts == ["他是谁？"] and folder.description.tokenizer.kind == "char"
    assert "z has no labels" in result.output and "c is in no split" in result.output


@needs_shared
def test_csl_daily_with_the_official_split_file(prepare):
    corpus = SHARED / "csl_daily"
    flags = [
        "--labels",
        *corpus.glob("csl-daily.*"),
        "--splits",
        corpus / "split_1.txt",
        "--skip-missing",
    ]
    rows = [line.split("|") for line in (corpus / "split_1.txt").read_text().split()]
    names = [
        "S000020_P0000_T00",
        *(next(name for name, split in rows if split == wanted) for wanted in ("train", "test")),
    ]
    assert prepare("csl-daily", names, *flags)[1].split("dev").texts == ["他今年四岁。"]


def test_sp10_goes_into_english(prepare, tmp_path):
    for split, number in (("train", 1), ("dev", 2)):
        signs = [("zh", "你好", "u"), ("en", "hello", "u"), ("is", "halló", None)]
        sentence = {
            "id": number,
            "sign_list": [dict(zip(("lang", "text", "video_url"), sign)) for sign in signs],
        }
        (tmp_path / f"{split}.json").write_text(json.dumps([sentence]))
    names = ["train/1/zh", "train/1/en", "dev/2/zh", "dev/2/en"]
    _, folder = prepare(
        "sp10", names, "--train", tmp_path / "train.json", "--dev", tmp_path / "dev.json"
    )
    dev = folder.split("dev")
    assert [(e.id, e.language, e.text) for e in dev.entries] == [
        ("2/zh", "zh", "hello"),
        ("2/en", "en", "hello"),
    ]
    assert dev.frames(0)[0, 1] == 2


@needs_shared
def test_how2sign_cuts_only_uncut_videos(prepare):
    table = SHARED / "how2sign" / "how2sign_realigned_val.csv"
    names = ["-d5dN54tH2E_0-1-rgb_front", "-d5dN54tH2E-1-rgb_front"]
    train = prepare(
        "how2sign", names, "--train", table, "--dev", table, "--skip-missing", frames=2000
    )[1].split("train")
    assert len(train.frames(0)) == 2000 and train.frames(1)[[0, -1], 0].tolist() == [206, 242]
    assert train.texts[1] == "I call it painting the wall."


def test_how2sign_i3d_ignores_offsets_into_the_uncut_video(prepare, tmp_path):
    header = "id signs_file signs_offset signs_length translation glosses signer_id".replace(
        " ", "\t"
    )
    (table := tmp_path / "val.tsv").write_text(
        f"{header}\nx\t/path_to_features/x-1.npy\t324\t165\tHi.\t\t\n"
    )
    assert (
        len(
            prepare("how2sign", ["val/x-1"], "--train", table, "--dev", table)[1]
            .split("dev")
            .frames(0)
        )
        == 8
    )


@needs_shared
def test_skeletons_lose_their_progress_counter(prepare):
    corpus = SHARED / "progressive_transformers"
    dev = prepare(
        "progressive-transformers", [], "--train", corpus / "train", "--dev", corpus / "dev.skels"
    )[1].split("dev")
    values = np.array((corpus / "dev.skels").read_text().split("\n")[1].split(), np.float32)
    np.testing.assert_array_equal(dev.frames(1), values.reshape(-1, 151)[:, :150])
    assert dev.entries[0].gloss == "DRUCK TIEF KOMMEN"


def write_elan(path, signer):
    document = pympi.Eaf()
    document.add_linked_file(
        f"file:///C:/lab/{path.stem}%20cam.mp4", mimetype="video/mp4", time_origin="1000"
    )
    tiers = {
        "text": [(2000, 3000, "second"), (0, 1000, "first"), (1200, 1400, " ")],
        "right": [(0, 400, "BOTH"), (700, 900, "LAST ONE"), (2000, 2400, "BOTH")],
        "left": [(50, 420, "BOTH"), (450, 600, "LEFT")],
    }
    for tier, annotations in tiers.items():
        document.add_tier(tier, part=signer)
        for annotation in annotations:
            document.add_annotation(tier, *annotation)
    document.to_file(str(path))
    return path


@pytest.mark.parametrize("by", ["recording", "signer"])
def test_elan(prepare, tmp_path, by):
    files = [write_elan(tmp_path / f"r{number}.eaf", f"signer {number % 3}") for number in range(6)]
    names = [f"r{number} cam" for number in range(6)]
    prepare("elan", names, *files, "--text-tier", "english")[0].refused(
        "r0.eaf", "no tier 'english'", "'left'"
    )
    _, folder = prepare(
        "elan",
        names,
        *files,
        "--text-tier",
        "text",
        "--gloss-tiers",
        "right",
        "left",
        "--split-by",
        by,
        frames=50,
    )
    splits = [folder.split(name) for name in ("train", "dev", "test")]
    assert [(e.text, e.gloss) for e in splits[1].entries[:2]] == [
        ("first", "BOTH LEFT LAST_ONE"),
        ("second", "BOTH"),
    ]
    assert splits[1].frames(1)[[0, -1], 0].tolist() == [30, 39]
    groups = [
        {entry.signer if by == "signer" else entry.id[:2] for entry in split.entries}
        for split in splits
    ]
    assert sum(map(len, groups)) == len(set.union(*groups)) and sum(map(len, splits)) == 12


@needs_shared
@pytest.mark.parametrize("tier", ["words-timesub", "words-symsub", "gest_included"])
def test_an_elan_file_with_dependent_tiers(prepare, tmp_path, tier):
    file = shutil.copy(SHARED / "elan" / "sample_3.0.eaf", tmp_path)
    flags = ["--train", file, "--dev", file, "--text-tier", "text", "--gloss-tiers", tier]
    train = prepare("elan", ["r03_v20_s5"], *flags, frames=25_000)[1].split("train")
    assert len(train) == 399 and train.texts[0] == "The quick brown fox 001"
    assert train.entries[0].gloss.startswith(
        "hold" if tier == "gest_included" else "The quick brown fox"
    )


SUBTITLES = {
    "srt": "\ufeff1\r\n00:00:01,000 --> 00:00:02,000\r\n<i>a < b</i>\r\n& c\r\n\r\n"
    "2\r\n00:00:03,000 --> 00:00:03,500\r\n42\r\n",
    "vtt": "WEBVTT\n\nintro\n00:01.000 --> 00:02.000 line:0\n<v Ann>a &lt; b\n&amp; c\n\n"
    "NOTE x\n\nend\n00:03.000 --> 00:03.500\n42\n",
}


@pytest.mark.parametrize("form", SUBTITLES)
def test_subtitles_as_labels(prepare, tmp_path, form):
    (labels := tmp_path / f"talk.en.{form}").write_bytes(SUBTITLES[form].encode())
    train = prepare("table", ["talk"], "--train", labels, "--dev", labels, frames=40)[1].split(
        "train"
    )
    assert train.texts == ["a < b & c", "42"] and train.frames(1)[:, 0].tolist() == [
        30,
        31,
        32,
        33,
        34,
    ]
