"""A checkpoint to hand on: the weights alone, and a model card that says what they reveal."""

from dataclasses import replace
from pathlib import Path, PureWindowsPath

from slt_fairseq.checkpoint.locating import find_checkpoint
from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.checkpoint.spec import ModelSpec
from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import checkpoint_to_write, claimed, staged, write_lines
from slt_fairseq.reports import tables
from slt_fairseq.sharing.facts import model_facts

_CARD_HEADER = "---\nlibrary_name: slt-fairseq\ntags: [sign-language, translation]\n---"
_USE = """\
With slt-fairseq installed, `slt info FILE` describes this model and `slt translate FILE INPUT` runs
it. Machine translation makes mistakes, and is no substitute for an interpreter."""
_OWNERS_PART = """\
The file does not record the following, so its owner should add them here: the sign language and
the written language; where the recordings came from, and what their signers agreed to; the
licence; and scores on signers whom training did not see."""


def export_model(checkpoint: Path | str, out: Path | str, overwrite: bool = False) -> Path:
    """Write `out` without the optimiser or any local path, and a model card beside it.

    Returns the card's path, which is `out` with the ending .md.
    """
    source = Checkpoint(find_checkpoint(checkpoint))
    out = checkpoint_to_write(out)
    if out.suffix.lower() == ".md":
        raise InputError(f"--out {out} must name the model's file, such as model.pt.")
    card = out.with_suffix(".md")
    with (
        claimed(out, [source.path], overwrite),
        claimed(card, [source.path], overwrite),
        staged(out) as draft,
    ):
        source.save_weights(draft, _shareable(source.spec))
        write_lines(card, [_model_card(Checkpoint(draft))])
    return card


def _shareable(spec: ModelSpec) -> ModelSpec:
    """Without the hashes of training sentences, or the folder that an encoder was kept in."""
    features = spec.corpus.features
    encoder = (features.extractor or {}).get("encoder", "")
    location = PureWindowsPath(encoder)  # this class understands both kinds of slash
    if features.extractor and location.root:
        features = replace(features, extractor={**features.extractor, "encoder": location.name})
    return replace(spec, corpus=replace(spec.corpus, features=features), seen_sentences="")


def _model_card(checkpoint: Checkpoint) -> str:
    facts = tables.render(["what", "value"], list(model_facts(checkpoint).items()), "markdown")
    revealed = "\n".join(f"- {line}" for line in _revealed(checkpoint.spec))
    sections = [
        _CARD_HEADER,
        f"# A sign language translation model\n\n{_USE}",
        facts,
        f"## What the file reveals\n\n{revealed}",
        f"## Data, consent and licence\n\n{_OWNERS_PART}",
    ]
    return "\n\n".join(sections)


def _revealed(spec: ModelSpec) -> list[str]:
    corpus = spec.corpus
    unit = {"word": "word", "char": "character", "bpe": "word piece"}[corpus.tokenizer.kind]
    lines = [f"Every {unit} of the training text, names included, in order of frequency."]
    if corpus.glosses.symbols or corpus.features.glosses:
        lines.append("Every gloss of the training data, name signs included.")
    return [
        *lines,
        "Weights learned from the recordings. A model can repeat whole training sentences, above "
        "all after training on a small corpus, and it holds averages of the signers' features.",
        "The settings above, and a hash of the training data, which identifies the corpus to "
        "someone who has it.",
        "It holds no recordings, no list of sentences, clips or signers, no optimiser state and "
        "no paths from the machine that trained it.",
    ]
