"""How a run decodes. The user's settings meet the checkpoint's here, and are checked once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import torch

from slt_fairseq.checkpoint.spec import ModelSpec
from slt_fairseq.common.errors import InputError
from slt_fairseq.decoding.beam import Search
from slt_fairseq.decoding.policies import Policy, WaitK, parse_policy
from slt_fairseq.decoding.session import Session, WholeSentence
from slt_fairseq.decoding.spelling import own_spelling
from slt_fairseq.features.frames import MAX_FRAMES
from slt_fairseq.inference import ensemble
from slt_fairseq.inference.wording import Wording
from slt_fairseq.nn.network import Network
from slt_fairseq.nn.simultaneous import SimultaneousNetwork
from slt_fairseq.text.tokenizer import Normalizer, Tokenizer


@dataclass(frozen=True)
class Settings:
    """What the user asks for. None stands for the checkpoint's own value."""

    beam: int | None = None
    lenpen: float | None = None
    ctc_weight: float | None = None
    consensus: int | None = None
    nbest: int = 1
    min_len: int | None = None
    max_len: int | None = None
    waitk: int | None = None
    policy: str | Policy | None = None
    live: bool = False  # stream by the checkpoint's policy
    glosses: bool = False  # write glosses in place of text
    masks: int | None = None  # k for the paper's beam over the whole sentence, which is no stream


@dataclass(frozen=True)
class Plan:
    networks: Sequence[Network]  # several for an ensemble
    spec: ModelSpec  # the first one's
    search: Search
    policy: Policy | None = None  # without one, words wait for the end of their sentence
    masks: int | None = None

    @classmethod
    def of(
        cls, networks: Sequence[Network], specs: Sequence[ModelSpec], settings: Settings
    ) -> "Plan":
        spec = specs[0]
        if not any(member.translates for member in specs):
            settings = replace(settings, glosses=True)
        policy = _chosen_policy(settings, spec)
        if policy is not None or settings.masks is not None:
            _require_one_simultaneous(networks, settings)
        if policy is not None:
            _require_streamable(policy, networks[0], settings)
        if settings.glosses:
            ensemble.require_same_glosses(specs)
            return cls(networks, spec, _gloss_search(settings, spec))
        ensemble.require_text(specs)
        beam = _beam(settings, spec.beam)
        search = spec.search(beam, settings.lenpen, settings.ctc_weight, **_limits(settings))
        search = replace(search, consensus=_consensus(settings, spec, policy))
        if search.ctc_weight:
            ensemble.require_same_spelling(specs)
        return cls(networks, spec, search, policy, settings.masks)

    @property
    def device(self) -> torch.device:
        return self.networks[0].decoder.norm.weight.device

    @cached_property
    def wording(self) -> Wording:
        corpus = self.spec.corpus
        if self.search.glosses:
            return Wording(Tokenizer("word", False, Normalizer(), corpus.glosses), corpus.features)
        return Wording(corpus.tokenizer, corpus.features)

    def new_session(self) -> WholeSentence:
        """For one sentence whose frames are still arriving."""
        network, *others = self.networks
        if self.policy is None:
            return WholeSentence(network, self.search, others)
        assert isinstance(network, SimultaneousNetwork)
        return Session(network, self.policy, self.search)


def _chosen_policy(settings: Settings, spec: ModelSpec) -> Policy | None:
    given = [settings.waitk is not None, settings.policy is not None, settings.live]
    if sum(given) > 1:
        raise InputError("give only one of --waitk, --policy and --live.")
    if settings.waitk is not None:
        return WaitK(settings.waitk)
    policy = _stored_policy(spec) if settings.live else settings.policy
    return parse_policy(policy) if isinstance(policy, str) else policy


def _stored_policy(spec: ModelSpec) -> str:
    if not spec.simultaneous:
        raise InputError(
            "--live needs a simultaneous model, but this one reads whole clips. "
            "Train one with `slt train --live`."
        )
    if spec.policy is None:
        raise InputError(
            "--live uses the checkpoint's policy, and this one has none yet. "
            "Choose one on dev with `slt tune CKPT --prepared DIR`, or give --waitk."
        )
    return spec.policy


def _require_one_simultaneous(networks: Sequence[Network], settings: Settings) -> None:
    if not all(isinstance(network, SimultaneousNetwork) for network in networks):
        raise InputError(
            "--waitk or --policy needs a simultaneous model such as simulslt, "
            "but this one reads whole clips."
        )
    if len(networks) > 1:
        raise InputError(
            "an ensemble cannot stream, since each member cuts its own segments. "
            "Give one checkpoint, or leave out --waitk, --policy and --live."
        )
    if settings.glosses:
        raise InputError(
            "glosses are recognised a sentence at a time, "
            "so --glosses does not go with --waitk, --policy or --live."
        )


def _require_streamable(policy: Policy, network: Network, settings: Settings) -> None:
    assert isinstance(network, SimultaneousNetwork)
    policy.check_fits(network)
    if settings.nbest > 1:
        raise InputError(
            "a stream has one translation, so --nbest does not go with --waitk, --policy or --live."
        )


def _beam(settings: Settings, default: int) -> int:
    """Unless one is given, it is wide enough for the n-best list."""
    return max(default, settings.nbest) if settings.beam is None else settings.beam


def _consensus(settings: Settings, spec: ModelSpec, policy: Policy | None) -> int:
    """The checkpoint's own gives way to any setting that only a beam search has."""
    for_beam = (settings.beam, settings.lenpen, policy, settings.masks)
    needs_beam = any(setting is not None for setting in for_beam)
    if settings.consensus is None:
        return 0 if needs_beam else spec.consensus
    if settings.consensus and needs_beam:
        raise InputError(
            "--consensus takes the place of the beam search for whole sentences, "
            "so it does not go with --beam, a length penalty, --waitk, --policy or --live."
        )
    return settings.consensus


def _limits(settings: Settings) -> dict[str, int]:
    limits = {"nbest": settings.nbest, "min_len": settings.min_len, "max_len": settings.max_len}
    return {name: value for name, value in limits.items() if value is not None}


def _gloss_search(settings: Settings, spec: ModelSpec) -> Search:
    """The checkpoint's settings were chosen for text, so they do not apply."""
    has_limits = settings.ctc_weight is not None or settings.min_len is not None
    if settings.lenpen or settings.consensus or has_limits:
        raise InputError(
            "glosses come from the CTC head alone, "
            "so --glosses takes no length penalty, least length, CTC weight or consensus."
        )
    return Search(
        beam=_beam(settings, Search.beam),
        lenpen=0,
        max_len=MAX_FRAMES if settings.max_len is None else settings.max_len,
        min_len=0,
        nbest=settings.nbest,
        spelling=own_spelling(spec.corpus.glosses),
        glosses=True,
    )
