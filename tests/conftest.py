import os
import shutil
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from support import commands
from support.commands import GASLT, SIMULSLT

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=25,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
SCHEDULE = [
    "--lr-scheduler",
    "polynomial_decay",
    "--warmup-updates",
    30,
    "--validate-interval",
    100,
    "--save-interval",
    100,
]


def updates(count):
    return [*SCHEDULE, "--max-update", count, "--total-num-update", count]


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """Build a folder once for all workers. SLT_TEST_CACHE keeps them from one run to the next."""
    base = tmp_path_factory.getbasetemp()
    if "SLT_TEST_CACHE" in os.environ:
        base = Path(os.environ["SLT_TEST_CACHE"])
    elif "PYTEST_XDIST_WORKER" in os.environ:
        base = base.parent

    def build(name, make):
        with FileLock(base / f"{name}.lock"):
            if not (base / f"{name}.done").exists():
                shutil.rmtree(base / name, ignore_errors=True)
                make(base / name)
                (base / f"{name}.done").touch()
        return base / name

    return build


@pytest.fixture(scope="session")
def toy(once):
    script = commands.load_script("examples/toy/make_corpus.py")
    return once("toy", lambda out: script.write_corpus(out, {"train": 320, "dev": 12, "test": 16}))


@pytest.fixture(scope="session")
def data(once, toy):
    """The prepared toy corpus. A bag of words stands in for the teacher."""

    def make(out):
        from slt_fairseq.data import teacher

        def bags(texts, model):
            slots = [[zlib.crc32(word.encode()) % 32 for word in text.split()] for text in texts]
            return np.array([np.bincount(row, minlength=32) for row in slots], np.float32)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(teacher, "_embed", bags)
            commands.prepare_tables(toy, out, "--teacher", "bag-of-words").ok()

    return once("data", make)


@pytest.fixture(scope="session")
def trained(once):
    def train(name, folder, *flags):
        def make(out):
            (out / "log").write_text(commands.train(folder, out, *flags).ok())

        return once(name, make) / "checkpoint_best.pt"

    return train


@pytest.fixture(scope="session")
def gaslt(trained, data):
    return trained("gaslt", data, *GASLT, *updates(450))


@pytest.fixture(scope="session")
def simulslt(trained, data):
    return trained("simulslt", data, *SIMULSLT, "--waitk", "1,2,3", *updates(450))


@pytest.fixture(scope="session")
def adaptive(trained, data):
    return trained(
        "adaptive",
        data,
        "--arch",
        "simul_gaslt_small",
        "--criterion",
        "prefix_distillation",
        *updates(150),
    )


@pytest.fixture(scope="session")
def endless(once, simulslt, data):
    def make(out):
        out.mkdir()
        commands.slt(
            "endless", shutil.copy(simulslt, out / "model.pt"), "--prepared", data, "--updates", 300
        ).ok()

    return once("endless", make) / "model.pt"


@pytest.fixture(scope="session")
def chinese(once, toy, trained):
    """The toy corpus with Chinese text and no glosses: a folder, and a model on static segments."""

    def make(out):
        shutil.copytree(toy, out)
        for table in out.glob("*.tsv"):
            rows = [line.split("\t") for line in table.read_text().splitlines()[1:]]
            texts = [
                "".join(chr(0x4E00 + zlib.crc32(word.encode()) % 3000) for word in row[4].split())
                for row in rows
            ]
            lines = [f"{row[0]}\t{row[1]}\t{text}。" for row, text in zip(rows, texts)]
            table.write_text("\n".join(["id\tfeatures\ttext", *lines]))
        commands.prepare_tables(out, out / "data").ok()

    folder = once("chinese", make) / "data"
    return folder, trained("chinese-model", folder, *SIMULSLT, "--waitk", 2, *updates(120))


@pytest.fixture(scope="session")
def frame_encoder(once):
    from support import media

    return once("frame-encoder", media.write_frame_encoder)


@pytest.fixture(scope="session")
def video_model(once, frame_encoder, trained):
    """Three generated videos, learned by heart. Returns their folder and the checkpoint."""
    from support import media

    def make(out):
        out.mkdir()
        videos = [
            media.write_scene(out / f"{colour}.mp4", colour=colour) for colour in media.COLOURS
        ]
        commands.slt(
            "extract",
            *videos,
            "--frame-encoder",
            frame_encoder,
            "--fps",
            5,
            "--out",
            out / "features",
        ).ok()
        rows = [
            f"{colour}\tfeatures/{colour}.npy\t{colour} & <b> moves --> on"
            for colour in media.COLOURS
        ]
        for split in ("train", "dev"):
            (out / f"{split}.tsv").write_text("\n".join(["id\tfeatures\ttext", *rows]))
        commands.prepare_tables(out, out / "data", "--allow-leaks", frame_ms=None).ok()

    folder = once("videos", make)
    flags = [*SIMULSLT, "--waitk", 1, "--segment-ms", 400, "--standardize", *updates(80)]
    return folder, trained("video-model", folder / "data", *flags)


@pytest.fixture
def forked_training(monkeypatch):
    """Train in a fork, which starts five times sooner than a new process. Lists the runs made."""
    made = []

    def call(command, **_):
        made.append(commands.run("fairseq-hydra-train", *command[3:]).ok())
        return SimpleNamespace(returncode=0)

    monkeypatch.setattr("reproducing.runs.run_process", call)
    return made
