"""The recipes, the papers' tables and the extension example all run."""

import json
import sys

import pytest
import torch
from filelock import FileLock
from omegaconf import OmegaConf

from slt_fairseq.checkpoint.reading import Checkpoint
from support.commands import ROOT, load_script, logged, run, slt, train

reproduce = load_script("scripts/reproduce.py")
TABLES = sorted(path.stem for path in reproduce.TABLES.glob("*.yaml"))
FEATURE_SETS = ("phoenix", "csl_daily", "sp10", "signjoey", "handshape", "imagenet")
SHRUNK = {
    "model.embed_dim": 16,
    "model.ffn_dim": 16,
    "optimization.max_update": 2,
    "dataset.batch_size": 4,
    "lr_scheduler.warmup_updates": 1,
    "common.user_dir": ROOT / "slt_fairseq",
}


def arguments(table, data, out, *flags):
    sets = [f"{key}={value}" for key, value in SHRUNK.items()]
    words = [
        table,
        "--data",
        *(f"{name}={data}" for name in FEATURE_SETS),
        "--set",
        *sets,
        "--out",
        out,
        *flags,
    ]
    return [*map(str, words), "--beams", "1,2", "--lenpens", "1"]


@pytest.fixture
def forked_training(monkeypatch):
    """Train in a fork, which starts five times sooner than the script's own new process. Lists the runs made."""
    made = []

    def call(command, **_):
        with FileLock(f"{command[4]}/lock"):
            made.append(run("fairseq-hydra-train", *command[3:]).ok())
        return type("Done", (), {"returncode": 0})

    monkeypatch.setattr(reproduce, "run_process", call)
    return made


@pytest.mark.parametrize("size", ["paper", "small"])
@pytest.mark.parametrize("name", TABLES)
def test_every_row_builds(name, size, data, tmp_path):
    from fairseq.models import MODEL_DATACLASS_REGISTRY, MODEL_REGISTRY

    import slt_fairseq.tasks  # noqa: F401
    from slt_fairseq.checkpoint.spec import network_config
    from slt_fairseq.nn.config import Sizes
    from slt_fairseq.nn.simultaneous import build_network

    table = reproduce.Table.load(name)
    args = reproduce.build_parser().parse_args(
        [name, "--size", size, "--data", *(f"{n}={data}" for n in FEATURE_SETS)]
    )
    runs = [
        reproduce.Experiments(args).run_for(row, 1, max(table.lags, default=None))
        for row in table.rows
    ]
    assert len({(row.data, each.folder) for row, each in zip(table.rows, runs)}) == len(runs)
    for each in runs:
        arch = each.settings["model"]["_name"]
        settings = OmegaConf.merge(MODEL_DATACLASS_REGISTRY[arch], each.settings["model"])
        with torch.device("meta"):
            network = build_network(
                network_config(settings, MODEL_REGISTRY[arch].simultaneous), Sizes(12, 80, 30, 20)
            )
        assert network.config.embed_dim == {"paper": 512, "small": 192}[size]


@pytest.mark.parametrize("name", TABLES)
def test_every_table_runs_and_finished_runs_are_skipped(
    name, data, once, forked_training, monkeypatch, capsys
):
    paper = name.split("-")[0]
    out = once(f"tables-{paper}", lambda folder: folder.mkdir())
    monkeypatch.setattr(
        sys,
        "argv",
        ["reproduce.py", *arguments(name, data, out, "--size", "small", "--multi-k", "1,3")],
    )
    reproduce.main()
    first, trained = capsys.readouterr().out, len(forked_training)
    reproduce.main()
    assert capsys.readouterr().out == first and len(forked_training) == trained
    table = reproduce.Table.load(name)
    assert len(first.strip().splitlines()) == 2 + len(table.rows)
    assert all(
        f"({value:.2f}" in first or f"({value:.4f}" in first
        for row in table.rows
        for value in row.published.values()
    )


def test_the_script_trains_in_a_process_of_its_own_and_plots(data, tmp_path, monkeypatch, capsys):
    flags = [
        "--size",
        "small",
        "--multi-k",
        "1,3",
        "--rows",
        "native",
        "--plot",
        tmp_path / "curve.png",
    ]
    monkeypatch.setattr(
        sys, "argv", ["reproduce.py", *arguments("simulslt-3", data, tmp_path, *flags)]
    )
    reproduce.main()
    assert "(10.07)" in capsys.readouterr().out and (
        tmp_path / "curve.png"
    ).read_bytes().startswith(b"\x89PNG")


RECIPES = sorted(path for path in (ROOT / "examples").glob("*/*.yaml"))


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_every_recipe_trains(recipe, data, tmp_path):
    changes = [f"++{key}={value}" for key, value in SHRUNK.items()]
    places = [f"task.data={data}", f"checkpoint.save_dir={tmp_path}"]
    run(
        "fairseq-hydra-train",
        "--config-dir",
        recipe.parent,
        "--config-name",
        recipe.stem,
        *places,
        *changes,
    ).ok()
    spec, settings = Checkpoint(tmp_path / "checkpoint_best.pt").spec, OmegaConf.load(recipe)
    assert (spec.beam, spec.lenpen) == (settings.generation.beam, settings.generation.lenpen)
    assert spec.config.heads == (4 if settings.model._name.endswith("small") else 8)


def test_an_extension_trains_translates_and_streams(data, toy, tmp_path):
    extension = ["--user-dir", ROOT / "examples" / "extension" / "my_slt"]
    model = [
        "--arch",
        "simulslt_small",
        "--segments",
        "static",
        "--waitk",
        2,
        "--attention",
        "fading",
    ]
    output = train(
        data, tmp_path, *extension, *model, "--criterion", "smooth_states", "--max-update", 20
    ).ok()
    assert logged(output, "train")[0]["smoothness_loss"] > 0
    command = [
        "translate",
        tmp_path / "checkpoint_best.pt",
        toy / "clips" / "test-0.npy",
        "--format",
        "json",
    ]
    slt(*command).refused("no attention 'fading'", "--user-dir")
    [result] = json.loads(slt(*command, *extension, "--policy", "confident:0").ok())
    assert result["words"][0]["time_ms"] == 640
