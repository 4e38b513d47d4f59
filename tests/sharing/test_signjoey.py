"""Models in SignJoey's format. The generated ones have that format's names and shapes."""

import os

import numpy as np
import pytest
import torch
import yaml

from slt_fairseq import Translator
from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.text.symbols import BLANK, BOS, EOS
from support.commands import ROOT, SHARED, generate, needs_shared, prepare_tables, run, slt

WIDTH = 8
TOKENS = ["<unk>", "<pad>", "<s>", "</s>", "rain", "sun", "wind"]
GLOSSES = ["<si>", "<unk>", "<pad>", "RAIN", "SUN"]
FIRE = {"wait_k_method": "fire", "wait_k": 2, "fire_decoder": {"num_layers": 1, "ff_size": 16}}
DEFORMABLE = {
    "type": "deformable_transformer",
    "attentions_type": "local",
    "query_type": "not",
    "num_keys": [5],
}


def their_weights(simultaneous=False, deformable=False):
    torch.manual_seed(0)
    weights = {}

    def add(name, *shape):
        weights[f"{name}.weight"] = torch.randn(shape)
        weights[f"{name}.bias"] = torch.randn(shape[0])

    def stack(name, norms, attentions):
        add(f"{name}.layer_norm", WIDTH)
        weights[f"{name}.pe.pe"] = torch.zeros(1, 50, WIDTH)
        for norm in [*norms, "feed_forward.layer_norm"]:
            add(f"{name}.layers.0.{norm}", WIDTH)
        for attention in attentions:
            for part in ("q", "k", "v", "output"):
                add(f"{name}.layers.0.{attention}.{part}_layer", WIDTH, WIDTH)
        add(f"{name}.layers.0.feed_forward.pwff_layer.0", 16, WIDTH)
        add(f"{name}.layers.0.feed_forward.pwff_layer.3", WIDTH, 16)

    stack("encoder", ["layer_norm"], ["src_src_att"])
    stack("decoder", ["x_layer_norm", "dec_layer_norm"], ["trg_trg_att", "src_trg_att"])
    for embedding in ("sgn_embed", "txt_embed"):
        for name, value in torch.nn.BatchNorm1d(WIDTH).state_dict().items():
            weights[f"{embedding}.norm.norm.{name}"] = value
    add("sgn_embed.ln", WIDTH, 12)
    add("gloss_output_layer", len(GLOSSES), WIDTH)
    weights["txt_embed.lut.weight"] = torch.randn(len(TOKENS), 5 if deformable else WIDTH)
    weights["decoder.output_layer.weight"] = torch.randn(len(TOKENS), WIDTH)
    if deformable:
        add("txt_embed.liner", WIDTH, 5)
        add("encoder.layers.0.src_src_att.sample_offsets", 2 * 5, WIDTH)
    if simultaneous:
        stack("nar_decoder", ["layer_norm"], ["src_src_att"])
        add("nar_decoder_fc", len(GLOSSES), WIDTH)
        add("fire_hidden", WIDTH, WIDTH)
        add("fire_layer", 1, WIDTH)
    return weights


def write_folder(folder, weights, model=(), encoder=(), training=()):
    def side():
        embeddings = {"norm_type": "batch", "activation_type": "softsign", "dropout": 0.1}
        sizes = {"num_layers": 1, "num_heads": 2, "hidden_size": WIDTH, "ff_size": 16}
        return {"type": "transformer", "embeddings": embeddings, **sizes}

    config = {
        "data": {"level": "word", "txt_lowercase": True, "max_sent_length": 400},
        "training": {"learning_rate": "1e-3", "batch_size": 4, **dict(training)},
        "model": {"encoder": side() | dict(encoder), "decoder": side(), **dict(model)},
    }
    folder.mkdir()
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    (folder / "txt.vocab").write_text("\n".join(TOKENS) + "\n")
    (folder / "gls.vocab").write_text("\n".join(GLOSSES) + "\n")
    state = {"steps": 7, "best_ckpt_score": np.float64(1), "model_state": weights}
    torch.save(state, folder / "best.ckpt", _use_new_zipfile_serialization=False)
    return folder


def import_to(folder, out):
    return slt("import", "signjoey", folder, "--frame-ms", 80, "--out", out)


@needs_shared
def test_a_real_model_gives_signjoeys_own_greedy_text(tmp_path):
    folder = SHARED / "signjoey_model"
    assert "not carried over" not in import_to(folder, tmp_path / "model.pt").ok()
    rows = [line.split("\t") for line in (folder / "expected.tsv").read_text().splitlines()[1:]]
    clips = np.load(folder / "clips.npz")
    translator = Translator.load(tmp_path / "model.pt")
    texts = translator.translate([clips[name] for name, _ in rows], beam=1)
    assert len(rows) == 40
    assert texts == [text for _, text in rows]


def test_symbols_are_reordered_and_unknown_settings_are_named(tmp_path):
    theirs = their_weights()
    settings = {"optimizer": "sgd", "momentum": 0.9, "patience": 3}
    folder = write_folder(tmp_path / "theirs", theirs, training=settings)
    output = import_to(folder, tmp_path / "model.pt").ok()
    assert "training.optimizer: sgd" in output
    assert "training.momentum: 0.9" in output
    assert "patience" not in output
    ours = Checkpoint(tmp_path / "model.pt").weights()
    assert ours["decoder.output.weight"][[BOS, EOS, 4]].equal(
        theirs["decoder.output_layer.weight"][[2, 3, 4]]
    )
    assert ours["ctc.bias"][[BLANK, 4]].equal(theirs["gloss_output_layer.bias"][[0, 3]])


def test_the_recipe_trains_and_the_checkpoint_generates(tmp_path, data):
    folder = write_folder(tmp_path / "theirs", their_weights())
    import_to(folder, tmp_path / "model.pt").ok()
    places = [f"task.data={data}", f"checkpoint.save_dir={tmp_path / 'run'}"]
    brief = [f"common.user_dir={ROOT / 'slt_fairseq'}", "optimization.max_update=2"]
    recipe = ["--config-dir", tmp_path, "--config-name", "model_recipe"]
    run("fairseq-hydra-train", *recipe, *places, *brief).ok()
    trained = Checkpoint(tmp_path / "run" / "checkpoint_last.pt")
    assert trained.spec.config == Checkpoint(tmp_path / "model.pt").spec.config
    assert trained.state["cfg"]["optimization"]["lr"] == [0.001]

    for split, texts in (("train", ["rain sun wind"]), ("dev", ["sun"])):
        np.save(tmp_path / f"{split}.npy", np.random.default_rng(len(split)).random((9, 12)))
        (tmp_path / f"{split}.tsv").write_text(
            f"id\tfeatures\ttext\n{split}\t{split}.npy\t{texts[0]}"
        )
    prepare_tables(tmp_path, tmp_path / "data").ok()
    flags = ["--gen-subset", "dev", "--results-path", tmp_path / "out"]
    generate(tmp_path / "data", tmp_path / "model.pt", *flags).ok()
    expected = Translator.load(tmp_path / "model.pt").translate([tmp_path / "dev.npy"])
    assert (tmp_path / "out" / "dev.hyp").read_text().splitlines() == expected


def test_simulslt_keeps_its_boundary_predictor_and_its_k(tmp_path):
    theirs = their_weights(simultaneous=True)
    import_to(write_folder(tmp_path / "theirs", theirs, model=FIRE), tmp_path / "model.pt").ok()
    translator = Translator.load(tmp_path / "model.pt")
    assert translator.spec.policy == "waitk:2"
    assert translator.network.boundaries.weight.weight.equal(theirs["fire_layer.weight"])
    assert translator.network.gloss_decoder.bidirectional


def test_simulslt_with_static_segments_leaves_its_idle_parts_out(tmp_path):
    model = {**FIRE, "static_gls_len": 15, "is_reencoder": False}
    folder = write_folder(tmp_path / "theirs", their_weights(simultaneous=True), model=model)
    import_to(folder, tmp_path / "model.pt").ok()
    network = Translator.load(tmp_path / "model.pt").network
    assert (network.boundaries, network.static_steps, network.config.fusion) == (None, 15, "none")


def test_gaslt_gets_halved_keys_and_values_and_a_warning(tmp_path):
    theirs = their_weights(deformable=True)
    folder = write_folder(tmp_path / "theirs", theirs, encoder=DEFORMABLE)
    assert "sentences to differ" in import_to(folder, tmp_path / "model.pt").ok()
    q, k, v = (
        Checkpoint(tmp_path / "model.pt")
        .weights()["encoder.stack.layers.0.attention.qkv.weight"]
        .chunk(3)
    )
    for letter, ours in (("q", q), ("k", 2 * k), ("v", 2 * v)):
        assert ours.equal(theirs[f"encoder.layers.0.src_src_att.{letter}_layer.weight"])


@pytest.mark.parametrize(
    ("encoder", "extra", "message"),
    [
        ({"type": "recurrent"}, {}, "model.encoder.type is recurrent"),
        ({"num_heads": 4}, {}, "model.decoder.num_heads is 2"),
        ({"num_layers": 2}, {}, "which it lacks"),
        ({}, {"query_embedding.weight": torch.ones(2)}, "query_embedding.weight"),
    ],
)
def test_what_would_translate_differently_is_refused(encoder, extra, message, tmp_path):
    folder = write_folder(tmp_path / "theirs", their_weights() | extra, encoder=encoder)
    import_to(folder, tmp_path / "model.pt").refused(message)
    assert [path.name for path in tmp_path.iterdir()] == ["theirs"]


def test_no_code_in_the_checkpoint_runs(tmp_path):
    class Program:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    folder = write_folder(tmp_path / "theirs", {"x": Program()})
    import_to(folder, tmp_path / "model.pt").refused("could run code")
    assert not (tmp_path / "ran").exists()


def test_seconds_for_milliseconds_and_a_folder_for_a_file_are_refused(tmp_path):
    command = ["import", "signjoey", write_folder(tmp_path / "theirs", their_weights())]
    slt(*command, "--frame-ms", 0.04, "--out", tmp_path / "model.pt").refused("Did you mean 40?")
    slt(*command, "--frame-ms", 40, "--out", f"{tmp_path}/new/").refused("must name")
    assert [path.name for path in tmp_path.iterdir()] == ["theirs"]
