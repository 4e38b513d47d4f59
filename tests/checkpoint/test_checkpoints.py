import os
import shutil
from dataclasses import replace

import pytest
import torch

from slt_fairseq.checkpoint import reading
from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.checkpoint.transfer import copy_all_that_fits
from slt_fairseq.common.errors import InputError
from slt_fairseq.nn.simultaneous import build_network
from slt_fairseq.text.tokenizer import Vocabulary
from support.commands import run, slt
from support.in_turn import SMALL_CORPUS, run_in_turn, training

RELEASED = SMALL_CORPUS.parent
OFFLINE = RELEASED / "checkpoints" / "offline.pt"
OTHER = RELEASED / "checkpoints" / "bpe.pt"
EXTENSION = """
from dataclasses import dataclass, field

import slt_fairseq.tasks
from slt_fairseq.models.architectures import register_architecture
from slt_fairseq.nn.attention import SelfAttention, register_attention
from slt_fairseq.nn.config import NetworkConfig


@dataclass
class WarmConfig(NetworkConfig):
    warmth: float = field(default=1.0, metadata={"help": "divides the scores"})


@register_attention("warm")
class Warm(SelfAttention):
    options = {"layers": 1, "loud": False}

    def __init__(self, config, *others, **named):
        super().__init__(config, *others, **named)
        print("built with", config.warmth, self.options)


register_architecture("warm", WarmConfig)
"""


def test_an_extensions_options_survive_in_a_checkpoint(tmp_path):
    package = tmp_path / "warm_extension"
    package.mkdir()
    (package / "__init__.py").write_text(EXTENSION)
    flags = f"--user-dir {package} --arch warm --warmth 2.5 --attention warm:loud=true"
    trained, mistyped = run_in_turn(
        training(tmp_path, flags), training(tmp_path / "no", f"{flags},laud=1")
    )
    trained.ok()
    mistyped.refused("'laud' is not among its options (layers, loud)")
    inputs = [tmp_path / "checkpoint_last.pt", RELEASED / "clips" / "test-0.npy"]
    output = run("slt", "translate", *inputs, "--user-dir", package).ok()
    assert "built with 2.5 {'layers': 1, 'loud': True}" in output
    slt("translate", *inputs).refused("WarmConfig", "--user-dir")


@pytest.mark.parametrize("part", [None, "network", "sizes"])
def test_a_setting_that_this_release_lacks_is_named(tmp_path, part):
    state = torch.load(OFFLINE, weights_only=True)
    plain = state["task_state"]["slt_fairseq"]
    plain.get(part, plain)["novelty"] = 1
    torch.save(state, tmp_path / "new.pt")
    with pytest.raises(InputError, match=r"new.pt: it has the setting novelty.*Upgrade"):
        Checkpoint(tmp_path / "new.pt")


def test_a_reader_keeps_its_version_and_never_saves_over_a_newer_one(tmp_path):
    path = shutil.copy(OFFLINE, tmp_path / "model.pt")
    opened = Checkpoint(path)
    os.replace(shutil.copy(OTHER, tmp_path / "draft"), path)
    torch.testing.assert_close(opened.weights(), Checkpoint(OFFLINE).weights())
    with pytest.raises(InputError, match="replaced meanwhile"):
        opened.save(path, opened.spec)
    assert path.read_bytes() == OTHER.read_bytes()


def test_a_file_that_is_overwritten_in_place_is_not_used(tmp_path):
    path = shutil.copy(OFFLINE, tmp_path / "model.pt")
    opened = Checkpoint(path)
    shutil.copyfile(OTHER, path)
    with pytest.raises(InputError, match="overwritten while in use"):
        opened.save(tmp_path / "copy.pt", opened.spec)
    assert os.listdir(tmp_path) == ["model.pt"]


def test_a_file_that_is_replaced_while_it_is_opened_is_read_again(tmp_path, monkeypatch):
    path = shutil.copy(OFFLINE, tmp_path / "model.pt")
    waiting = [shutil.copy(OTHER, tmp_path / "draft")]
    load = reading._load

    def load_and_replace(path):
        state = load(path)
        if waiting:
            os.replace(waiting.pop(), path)
        return state

    monkeypatch.setattr(reading, "_load", load_and_replace)
    assert Checkpoint(path).spec.corpus.tokenizer.kind == "bpe"


def test_shared_tokens_and_glosses_keep_their_rows_under_new_numbers(simulslt):
    source = Checkpoint(simulslt)
    old = source.spec.corpus
    tokens = Vocabulary(("new", "newer", *reversed(old.tokenizer.vocabulary.symbols[1:])))
    glosses = Vocabulary(("NEW", *reversed(old.glosses.symbols[1:])))  # as many as before
    corpus = replace(old, tokenizer=replace(old.tokenizer, vocabulary=tokens), glosses=glosses)
    sizes = replace(source.spec.sizes, tokens=len(tokens))
    spec = replace(source.spec, corpus=corpus, sizes=sizes)
    network = build_network(spec.config, spec.sizes)
    fresh = {name: value.clone() for name, value in network.state_dict().items()}
    copy_all_that_fits(source, network, spec)
    before = source.weights()
    for name, value in network.state_dict().items():
        if name.startswith(("ctc.", "gloss_decoder.output.")):
            theirs, ours = old.glosses, glosses
        elif name.startswith(("decoder.output.", "decoder.embedding.table.")):
            theirs, ours = old.tokenizer.vocabulary, tokens
        else:
            assert value.equal(before[name]), name
            continue
        shared = theirs.symbols[1:]
        assert value[ours.encode(shared)].equal(before[name][theirs.encode(shared)]), name
        assert value[:4].equal(before[name][:4])
        assert value[4].equal(fresh[name][4])


def test_fine_tuning_on_other_words_starts_from_the_model_and_restarts(tmp_path):
    source = tmp_path / "source" / "checkpoint_last.pt"
    flags = f"--finetune-from-model {source} --lr 1e-12 --seed 2 --decoder-layers 2"
    pieces = RELEASED / "bpe"
    _, first, again, wider = run_in_turn(
        training(source.parent),
        training(tmp_path / "tuned", flags, pieces),
        training(tmp_path / "tuned", f"{flags} --max-update 3", pieces),
        training(tmp_path / "wider", f"{flags} --embed-dim 32", pieces),
    )
    assert "decoder.layers.1" in first.ok()
    again.ok()
    wider.refused("--embed-dim 16, but this model has 32")
    tuned = Checkpoint(tmp_path / "tuned" / "checkpoint_last.pt")
    assert tuned.updates == 3
    assert tuned.run_id != Checkpoint(source).run_id
    for part in ("encoder.stack.", "decoder.layers.0."):
        assert tuned.weights(part)
        torch.testing.assert_close(tuned.weights(part), Checkpoint(source).weights(part))
