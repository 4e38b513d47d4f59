"""The installed package, in real processes started from another folder."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from support.commands import GASLT, OPTIMIZER, ROOT, TINY

PLUGIN = ["--user-dir", "slt_fairseq", "--task", "sign_to_text"]
TRAINING = [*PLUGIN, *GASLT, *TINY, *OPTIMIZER, "--max-update", 3, "--save-dir", "out"]


def call(*command, cwd, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=inherited | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder with our wheel and fairseq side by side, as in site-packages."""
    work = tmp_path_factory.mktemp("install")
    shutil.copytree(ROOT / "slt_fairseq", work / "source" / "slt_fairseq")
    for name in ("setup.py", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, work / "source")
    call(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        "site",
        "./source",
        cwd=work,
    )
    shutil.copytree(Path(sysconfig.get_path("purelib"), "fairseq"), work / "site" / "fairseq")
    return work / "site"


def test_the_wheel_trains_by_name_with_spawned_workers_after_an_earlier_import(
    installed, data, tmp_path
):
    (tmp_path / "train.py").write_text(
        "import multiprocessing, slt_fairseq\n"
        "from fairseq_cli.train import cli_main\n"
        "if __name__ == '__main__':\n"
        "    multiprocessing.set_start_method('spawn', force=True)\n"
        "    print(slt_fairseq.__file__)\n"
        "    cli_main()\n"
    )
    output = call(
        sys.executable,
        "train.py",
        data,
        *TRAINING,
        "--num-workers",
        1,
        "--disable-validation",
        cwd=tmp_path,
        PYTHONPATH=str(installed),
    )
    assert str(installed) in output and (tmp_path / "out" / "checkpoint_last.pt").exists()
    assert (installed / "slt_fairseq" / "serve" / "page" / "style.css").exists()


def test_the_wheel_generates_by_name_without_warnings(installed, gaslt, data, tmp_path):
    output = call(
        sys.executable,
        "-m",
        "fairseq_cli.generate",
        data,
        *PLUGIN,
        "--path",
        gaslt,
        cwd=tmp_path,
        PYTHONPATH=str(installed),
    )
    assert "BLEU-4 = " in output and "Warning" not in output


def test_the_wheel_goes_from_tables_to_subtitles_in_three_commands(installed, toy, tmp_path):
    def slt(*arguments):
        command = [sys.executable, "-m", "slt_fairseq.cli", *arguments]
        call(*command, cwd=tmp_path, PYTHONPATH=str(installed))

    tables = ["--train", toy / "train.tsv", "--dev", toy / "dev.tsv", "--frame-ms", 80]
    slt("prepare", "table", *tables, "--teacher", "none", "--out", "data")
    slt("train", "data", "--out", "model", "optimization.max_update=2", "model.embed_dim=16")
    slt("translate", "model/model.pt", toy / "clips" / "test-0.npy", "--out", "new.srt")
    assert str(installed) in (tmp_path / "model" / "recipe.yaml").read_text()
    assert (tmp_path / "new.srt").exists()


def test_translating_needs_no_fairseq_and_preparing_no_torch(gaslt, toy, tmp_path):
    check = (
        "import sys; from slt_fairseq.cli import main; "
        "main(sys.argv[2:]); assert sys.argv[1] not in sys.modules"
    )
    assert call(
        sys.executable,
        "-c",
        check,
        "fairseq",
        "translate",
        gaslt,
        toy / "clips" / "test-0.npy",
        cwd=ROOT,
    ).strip()
    tables = [
        "--train",
        toy / "dev.tsv",
        "--dev",
        toy / "test.tsv",
        "--frame-ms",
        80,
        "--teacher",
        "none",
    ]
    assert "Prepared" in call(
        sys.executable,
        "-c",
        check,
        "torch",
        "prepare",
        "table",
        *tables,
        "--out",
        tmp_path / "out",
        cwd=ROOT,
    )


@pytest.mark.skipif(
    "SLT_CONDA_PREFIX" not in os.environ, reason="SLT_CONDA_PREFIX names no conda-forge fairseq"
)
def test_conda_forges_fairseq_trains_and_generates(data, tmp_path):
    tools, plugin = (
        Path(os.environ["SLT_CONDA_PREFIX"], "bin"),
        ["--user-dir", ROOT / "slt_fairseq"],
    )
    assert "bleu4" in call(tools / "fairseq-train", data, *TRAINING, *plugin, cwd=tmp_path)
    output = call(
        tools / "fairseq-generate",
        data,
        *PLUGIN,
        *plugin,
        "--path",
        "out/checkpoint_best.pt",
        cwd=tmp_path,
    )
    assert "BLEU-4 = " in output
