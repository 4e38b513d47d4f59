"""The facts about a model that `slt info` and the model card both give."""

from typing import TYPE_CHECKING

from slt_fairseq.features.extractor_spec import ExtractorSpec
from slt_fairseq.features.frames import FeatureSpec

if TYPE_CHECKING:
    from slt_fairseq.checkpoint.reading import Checkpoint
    from slt_fairseq.checkpoint.spec import ModelSpec


def model_facts(checkpoint: "Checkpoint") -> dict[str, str]:
    spec = checkpoint.spec
    corpus = spec.corpus
    tokens = f"{len(corpus.tokenizer.vocabulary.symbols):,} {corpus.tokenizer.kind} tokens"
    weights = sum(tensor.numel() for tensor in checkpoint.weights().values())
    facts = {
        "architecture": checkpoint.state["cfg"]["model"]["_name"],
        "size": _size(spec, weights),
        "trained for": f"{checkpoint.updates:,} updates",
        "input": _input(corpus.features),
        "longest training clip": _length(spec.longest_clip, corpus.features),
        "writes text": f"yes, with {tokens}" if spec.translates else "no",
        "writes glosses": _glosses(spec),
        "search": f"beam {spec.beam}, length penalty {spec.lenpen:g}",
        "translates live": _live(spec),
        "finds sentences": "yes" if spec.sentence_finder else "no",
        "can resume training": "yes" if checkpoint.state.get("last_optimizer_state") else "no",
    }
    if spec.consensus:
        facts["search"] = f"consensus of {spec.consensus} draws"
    if spec.ctc_weight:
        facts["search"] += f", CTC weight {spec.ctc_weight:g}"
    if corpus.leak_warning:
        facts["warning"] = corpus.leak_warning
    return facts


def _size(spec: "ModelSpec", weights: int) -> str:
    config = spec.config
    layers = f"{config.encoder_layers} + {config.decoder_layers} layers"
    return f"{weights:,} weights; width {config.embed_dim}, {layers}, {config.attention} attention"


def _input(features: FeatureSpec) -> str:
    if features.glosses:
        return f"glosses, of which it knows {len(features.glosses):,}"
    content = features.points or f"{features.width} values a frame"
    origin = "ready-made"
    if features.extractor:
        origin = f"made by {ExtractorSpec.from_plain(features.extractor)}"
    return f"{content}, {features.frame_ms:g} ms a frame, {origin}"


def _length(frames: int, features: FeatureSpec) -> str:
    if features.glosses:
        return f"{frames} glosses"
    return f"{features.time_ms(frames) / 1000:.1f} s"


def _glosses(spec: "ModelSpec") -> str:
    if spec.ctc_labels != "gloss":
        return "no"
    return f"yes, {len(spec.corpus.glosses.symbols):,} of them"


def _live(spec: "ModelSpec") -> str:
    if not spec.simultaneous:
        return "no, it reads whole sentences"
    if spec.policy is None:
        return "yes"
    return f"yes, by the policy {spec.policy}"
