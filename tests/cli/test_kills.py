"""After a kill at any point, or two runs at once, a command's old result or its new is whole."""

import shlex
import shutil

import pytest
import torch

from slt_fairseq.cli import COMMANDS
from support import media
from support.commands import PLUGIN, load_script, run, slt
from support.in_turn import SMALL_CORPUS, SMALLEST

RELEASED = SMALL_CORPUS.parent
ONLY_READING = {"score", "score-stream", "serve", "info"}
NAMES = {
    "data": SMALL_CORPUS,
    "clips": RELEASED / "clips",
    "poses": RELEASED / "recordings",
    "plugin": shlex.join(map(str, PLUGIN)),
    "smallest": SMALLEST,
}

# A command, the flags of its old and of its new run, and its results.
CASES = {
    "extract": ("slt extract --out out", "{poses}/clip-0.pose", "{poses}/clip-1.pose", "out/*.npy"),
    "prepare": (
        "slt prepare table --train train.tsv --dev dev.tsv --frame-ms 80 --teacher none --out out",
        "",
        "--tokens char --overwrite",
        "out/*",
    ),
    "train": (
        "slt train glosses --out out --device cpu --overwrite model.embed_dim=16 model.ffn_dim=16",
        "optimization.max_update=1",
        "optimization.max_update=2",
        "out/model.pt",
    ),
    "translate": (
        "slt translate offline.pt --out out.txt --overwrite",
        "{clips}/test-0.npy",
        "{clips}/test-1.npy {clips}/test-2.npy",
        "out.txt",
    ),
    "tune": ("slt tune offline.pt --prepared {data} --lenpens 1", "--beams 1", "--beams 2", "*.pt"),
    "endless": ("slt endless offline.pt --prepared {data} --updates 10", "", "--seed 2", "*.pt"),
    "average": (
        "slt average --out out.pt --overwrite offline.pt",
        "twin.pt",
        "twin.pt triplet.pt",
        "out.pt",
    ),
    "analyze": (
        "slt analyze offline.pt --prepared {data} --out out",
        "",
        "--split test",
        "out/**/*",
    ),
    "curve": (
        "slt curve simultaneous.pt --prepared {data} --out out --overwrite",
        "--waitk 1",
        "--waitk 2",
        "out/*.png",
    ),
    "evaluate": (
        "slt evaluate simultaneous.pt {data} --out out --overwrite",
        "--waitk 1",
        "--waitk 3",
        "out/*",
    ),
    "export": ("slt export --out out.pt --overwrite", "offline.pt", "twin.pt", "out.pt"),
    "import": (
        "slt import signjoey theirs --out out.pt --overwrite",
        "--frame-ms 40",
        "--frame-ms 80",
        "out.pt",
    ),
    "draw": ("slt draw scene.mp4 --out out.mp4 --overwrite", "--fps 5", "--fps 10", "out.mp4"),
    "fairseq-train": (
        "fairseq-train {data} {plugin} {smallest} --save-dir out",
        "--max-update 1",
        "--max-update 2",
        "out/checkpoint_last.pt",
    ),
    "fairseq-generate": (
        "fairseq-generate {data} {plugin} --path offline.pt --results-path out --cpu",
        "--max-len-b 1",
        "",
        "out/test.*",
    ),
}


def test_every_writing_command_is_examined():
    assert set(COMMANDS) - ONLY_READING <= set(CASES)


def write_inputs(work):
    work.mkdir()
    for name in ("offline.pt", "simultaneous.pt"):
        shutil.copy(RELEASED / "checkpoints" / name, work)
    sibling = torch.load(work / "offline.pt", weights_only=True)
    for name in ("twin.pt", "triplet.pt"):
        sibling["model"]["network.decoder.output.weight"] *= 2
        torch.save(sibling, work / name)
    rows = [f"{n}\t{RELEASED}/clips/test-{n}.npy\tword {n}" for n in range(6)]
    for split, chosen in (("train", rows[:4]), ("dev", rows[4:])):
        (work / f"{split}.tsv").write_text("\n".join(["id\tfeatures\ttext", *chosen]))


def prepare_glosses(work):
    """Gloss to text needs no sentence finder, which is slow to teach and has a case of its own."""
    (work / "g-train.tsv").write_text("gloss\ttext\nA B\tb a\nB\tb\n")
    (work / "g-dev.tsv").write_text("gloss\ttext\nA\ta\n")
    tables = ["--train", work / "g-train.tsv", "--dev", work / "g-dev.tsv"]
    slt("prepare", "table", "--source", "gloss", *tables, "--out", work / "glosses").ok()


@pytest.mark.parametrize("name", CASES)
def test_the_old_result_or_the_new_is_whole(name, tmp_path):
    command, *flags, results = CASES[name]
    old, new = (shlex.split(f"{command} {own}".format(**NAMES)) for own in flags)
    write_inputs(tmp_path / "work")
    if name == "import":
        signjoey = load_script("tests/sharing/test_signjoey.py")
        signjoey.write_folder(tmp_path / "work" / "theirs", signjoey.their_weights())
    if name == "train":
        prepare_glosses(tmp_path / "work")
    if name == "draw":
        pytest.importorskip("mediapipe")
        media.write_scene(tmp_path / "work" / "scene.mp4", seconds=0.2)
    arguments = (str(tmp_path / "work"), old, new, results)
    run(
        "slt", prelude=f"from support.killing import examine; examine{arguments}; raise SystemExit"
    ).ok()
