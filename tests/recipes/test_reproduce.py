"""scripts/reproduce.py runs every table of the papers."""

import sys

import pytest
import torch
from omegaconf import OmegaConf

import reproduce
from reproducing.experiments import Experiments
from reproducing.tables import Row, Table, table_names
from support.recipes import SHRUNK

FEATURE_SETS = ("phoenix", "csl_daily", "sp10", "signjoey", "handshape", "imagenet")
QUICK = ["--size", "small", "--multi-k", "1,3", "--beams", "1,2", "--lenpens", "1"]


def arguments(table, data, out, *flags):
    folders = [f"{name}={data}" for name in FEATURE_SETS]
    return list(map(str, [table, "--data", *folders, "--out", out, *flags]))


def experiments(table, data, out, *flags):
    return Experiments(reproduce.build_parser().parse_args(arguments(table, data, out, *flags)))


@pytest.fixture
def printed_table(data, monkeypatch, capsys):
    def call(table, out, *flags):
        words = arguments(table, data, out, *QUICK, "--set", *SHRUNK, *flags)
        monkeypatch.setattr(sys, "argv", ["reproduce.py", *words])
        reproduce.main()
        return capsys.readouterr().out

    return call


@pytest.mark.parametrize("size", ["paper", "small"])
@pytest.mark.parametrize("name", table_names())
def test_every_row_builds(name, size, data, tmp_path):
    from fairseq.models import MODEL_DATACLASS_REGISTRY, MODEL_REGISTRY

    import slt_fairseq.tasks  # noqa: F401
    from slt_fairseq.checkpoint.configs import network_config
    from slt_fairseq.nn.config import Sizes
    from slt_fairseq.nn.simultaneous import build_network

    table = Table.load(name)
    planner = experiments(name, data, tmp_path, "--size", size)
    planned = [planner.run_for(row, 1, max(table.lags, default=None)) for row in table.rows]
    assert len({(row.data, each.digest) for row, each in zip(table.rows, planned)}) == len(planned)
    for row, each in zip(table.rows, planned):
        arch = each.settings["model"]["_name"]
        simultaneous = MODEL_REGISTRY[arch].simultaneous
        assert simultaneous == (bool(table.lags) and not row.offline)
        settings = OmegaConf.merge(MODEL_DATACLASS_REGISTRY[arch], each.settings["model"])
        with torch.device("meta"):
            network = build_network(
                network_config(settings, MODEL_DATACLASS_REGISTRY[arch]), Sizes(12, 80, 30, 20)
            )
        assert network.config.embed_dim == {"paper": 512, "small": 192}[size]


def test_a_runs_folder_says_what_it_is_and_equal_runs_share_one(data, tmp_path):
    planner = experiments("gaslt-3", data, tmp_path)
    changed = Row("a", "phoenix", "joint_slt", {"model.ctc_head": "none"})
    folder = planner.run_for(changed, 2, None).folder
    assert folder.parent == tmp_path / "phoenix" / "joint_slt-paper,ctc_head=none"
    assert folder.name.startswith("seed2-")
    folder.mkdir(parents=True)
    same = Row("b", "phoenix", "joint_slt_no_gloss")
    assert planner.run_for(same, 2, None).folder == folder
    assert planner.run_for(same, 3, None).folder != folder


@pytest.mark.parametrize("paper", ["gaslt", "simulslt"])
def test_every_table_runs_and_finished_runs_are_skipped(
    paper, printed_table, forked_training, tmp_path
):
    for name in table_names():
        if not name.startswith(paper):
            continue
        printed = printed_table(name, tmp_path)
        trained = len(forked_training)
        assert printed_table(name, tmp_path) == printed
        assert len(forked_training) == trained
        table = Table.load(name)
        assert len(printed.strip().splitlines()) == 2 + len(table.rows)
        for row in table.rows:
            for value in row.published.values():
                assert f"({value:.2f})" in printed or f"({value:.4f})" in printed


def test_the_script_trains_in_a_process_of_its_own_and_plots(printed_table, tmp_path):
    rows = ["--rows", "without glosses", "offline, without glosses"]
    plot = ["--plot", tmp_path / "curve.svg", "--latency", "AP"]
    assert "(11.24)" in printed_table("simulslt-figure-4", tmp_path, *rows, *plot)
    drawn = (tmp_path / "curve.svg").read_text()
    assert "offline, without glosses" in drawn
    assert ">AP<" in drawn
