"""The recipes of examples/phoenix14t have the settings of their authors' code."""

import shlex

import pytest
from omegaconf import OmegaConf

from reproducing.tables import Table
from slt_fairseq.recipes import read_recipe
from slt_fairseq.training.settings import fairseq_config
from support.commands import ROOT

FOLDER = ROOT / "examples" / "phoenix14t"

SIGNJOEY = {
    "model.embed_dim": 512,
    "model.ffn_dim": 2048,
    "model.heads": 8,
    "model.embed_dropout": 0.1,
    "model.embed_activation": "softsign",
    "model.xavier_apart": True,
    "task.bucket_batches": 100,
    "criterion.rdrop_weight": 0,
    "dataset.batch_size": 32,
    "dataset.validate_interval_updates": 100,
    "optimizer.adam_betas": [0.9, 0.998],
    "optimizer.weight_decay": 0.001,
    "optimizer.decoupled": False,
    "optimization.stop_min_lr": 1e-7,
    "checkpoint.best_checkpoint_metric": "bleu4",
    "generation.lenpen": 0,  # which validation uses
}
HALVING = {"optimization.lr": [5e-4], "lr_scheduler.lr_patience": 9, "lr_scheduler.lr_shrink": 0.5}
GASLT = {
    **SIGNJOEY,
    **HALVING,
    "model.encoder_layers": 2,
    "model.decoder_layers": 2,
    "model.attention": "gloss",
    "model.window": 7,
    "model.dropout": 0.5,
    "model.sentence_pooling": "mean",
    "model.ctc_head": "none",
    "criterion.label_smoothing": 0.4,
    "criterion.kt_weight": 10,
    "task.valid_beam": 10,
}
JOINT_SLT = {
    **SIGNJOEY,
    "model.encoder_layers": 3,
    "model.decoder_layers": 3,
    "model.attention": "self",
    "model.dropout": 0.1,
    "model.decoder_dropout": None,
    "model.ctc_head": "auto",
    "criterion.label_smoothing": 0,
    "optimization.lr": [1e-3],
    "lr_scheduler.lr_patience": 8,
    "lr_scheduler.lr_shrink": 0.7,
    "task.valid_beam": 1,
}
SIMULSLT = {
    **SIGNJOEY,
    **HALVING,
    "model.encoder_layers": 3,
    "model.decoder_layers": 3,
    "model.dropout": 0.3,
    "model.decoder_dropout": 0.6,
    "model.gloss_decoder": "bidirectional",
    "model.fusion": "add",
    "criterion.label_smoothing": 0,
    "criterion.ctc_weight": 10,
    "criterion.boundary_weight": 1,
    "criterion.translation_weight": 0.6,
    "criterion.distill_weight": 0.4,
    "task.valid_beam": 3,
}
PUBLISHED = {
    "gaslt": GASLT,
    "joint_slt": JOINT_SLT,
    "joint_slt_no_gloss": {**JOINT_SLT, "model.ctc_head": "none"},
    "simulslt": {**SIMULSLT, "model.segments": "auto", "model.ctc_head": "auto"},
    "simulslt_no_gloss": {**SIMULSLT, "model.segments": "static", "model.segment_ms": 600},
}


def config_of(name):
    settings = read_recipe(FOLDER / f"{name}.yaml")
    settings.common.user_dir = str(ROOT / "slt_fairseq")
    return fairseq_config(settings)


@pytest.mark.parametrize("name", PUBLISHED)
def test_each_point(name):
    config = config_of(name)
    assert {key: OmegaConf.select(config, key) for key in PUBLISHED[name]} == PUBLISHED[name]


def test_the_fast_recipe_has_the_published_model():
    assert config_of("gaslt_fast").model == config_of("gaslt").model


def test_table_8_adds_a_whole_layer_before_pooling():
    poolings = [row.set.get("model.sentence_pooling") for row in Table.load("gaslt-8").rows]
    assert poolings[-2:] == ["layer_mean", "layer_max"]


def test_the_readme_prepares_each_papers_text():
    lines = (FOLDER / "README.md").read_text().replace("\\\n", "").splitlines()
    gaslt, simulslt = [line for line in lines if line.startswith("slt prepare signjoey")]
    bpemb = "de.wiki.bpe.vs25000"
    for flags in ("--frame-ms 80", f"--bpe-model {bpemb}.model", f"--vectors {bpemb}.d300"):
        assert flags in gaslt
    for flags in ("--frame-ms 40", "--vectors wiki.de.vec"):
        assert flags in simulslt
    assert "--lowercase" in shlex.split(gaslt)
    assert "--lowercase" in shlex.split(simulslt)
