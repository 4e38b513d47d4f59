"""What fairseq-generate calls: the search, the result files and the closing score."""

import logging
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from fairseq.data import Dictionary
from fairseq.dataclass import FairseqDataclass
from fairseq.scoring import BaseScorer, register_scorer
from omegaconf import OmegaConf

from slt_fairseq.checkpoint.spec import ModelSpec
from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import write_lines
from slt_fairseq.common.options import option
from slt_fairseq.data.batch import Batch
from slt_fairseq.data.prepared import Split
from slt_fairseq.decoding.beam import Hypothesis, Search
from slt_fairseq.decoding.offline import search_clips
from slt_fairseq.decoding.policies import Policy, WaitK, parse_policy
from slt_fairseq.decoding.session import Session, advance
from slt_fairseq.metrics import quality
from slt_fairseq.text.tokenizer import SPACE

logger = logging.getLogger(__name__)

# These stand for "the checkpoint's own", since fairseq's fields cannot be None.
UNSET = {"beam": 0, "lenpen": math.nan, "max_len_b": -1}


def build_generator(task: Any, models: list[Any], flags: Any) -> "Generator":
    """`flags` are fairseq's generation settings."""
    cfg = task.cfg
    search = search_from(flags, task.spec, cfg.search_ctc_weight)
    revises = cfg.whole_sentence_beam
    if len(models) > 1:
        raise InputError("sign_to_text does not support ensembles.")
    if cfg.policy and (task.lags or not task.spec.simultaneous):
        raise InputError("--policy takes the place of --waitk, and needs a simultaneous model.")
    if len(task.lags) > 1 or (revises and not task.lags):
        raise InputError("translating takes one value of --waitk. `slt curve` runs several.")
    policy = None
    if cfg.policy:
        policy = parse_policy(cfg.policy)
    elif task.lags and not revises:
        policy = WaitK(task.lags[0])
    if policy:
        policy.check_fits(models[0].network)
    if policy and search.nbest > 1:
        raise InputError("a stream has one translation, so --nbest does not go with --waitk.")
    flags.beam = search.beam
    note = ""
    if revises:
        note = "(whole-sentence beam: it can revise words, so this is not simultaneous)"
    if task.run.scoring is None or task.run.scoring._name == "bleu":
        task.run.scoring = OmegaConf.create({"_name": "slt", "score_note": note})
    if cfg.precision == "bfloat16":
        models[0].bfloat16()
    results = task.run.common_eval.results_path
    return Generator(
        search,
        task.spec,
        task.target_dictionary,
        task.dataset(task.run.dataset.gen_subset).split,
        Path(results) if results else None,
        policy=policy,
        masks=task.lags[0] if revises else None,
    )


def search_from(flags: Any, spec: ModelSpec, ctc_weight: float | None = None) -> Search:
    lenpen = 0.0 if flags.unnormalized else None if math.isnan(flags.lenpen) else flags.lenpen
    longest = {"max_len": flags.max_len_b} if flags.max_len_b >= 0 else {}
    return spec.search(
        flags.beam or None, lenpen, ctc_weight, min_len=flags.min_len, nbest=flags.nbest, **longest
    )


@dataclass
class Generator:
    search: Search
    spec: ModelSpec
    dictionary: Dictionary
    split: Split
    results: Path | None
    policy: Policy | None  # streams if given
    masks: int | None  # k for the whole-sentence beam

    def __post_init__(self) -> None:
        self.eos = self.dictionary.eos()
        self.texts: dict[int, str] = {}

    @torch.inference_mode()
    def _search(self, network: Any, batch: Batch) -> list[list[Hypothesis]]:
        if self.policy is None:
            return search_clips(
                network, network.encode(batch.frames, batch.layout, self.masks), self.search
            )
        sessions = []
        for clip in batch.frames.split(batch.layout.lengths.tolist()):
            session = Session(network, self.policy, self.search)
            session.push(clip)
            session.end()
            sessions.append(session)
        advance(sessions)
        return [[session.hypothesis()] for session in sessions]

    def generate(
        self, models: list[Any], sample: dict[str, Any], **_: Any
    ) -> list[list[dict[str, Any]]]:
        found = self._search(models[0].network, Batch.of(sample))
        for index, hypotheses in zip(sample["id"].tolist(), found):
            best = hypotheses[0]
            self.texts[index] = self.spec.corpus.tokenizer.decode(best.tokens)
            if len(best.tokens) > self.search.max_len:
                logger.warning(
                    f"{self.split.entries[index].id} stopped at {self.search.max_len} tokens (--max-len-b)"
                )
        if self.results and len(self.texts) == len(self.split):
            write_lines(
                self.results / f"{self.split.name}.hyp",
                (text for _, text in sorted(self.texts.items())),
            )
            write_lines(self.results / f"{self.split.name}.ref", self.split.texts)
            if any(languages := [entry.language for entry in self.split.entries]):
                write_lines(self.results / f"{self.split.name}.language", languages)
        # fairseq spells references from token numbers. One symbol for each whole reference keeps out <unk>.
        symbols = [
            self.dictionary.add_symbol(SPACE + text.replace(" ", SPACE))
            for text in sample["references"]
        ]
        sample["target"] = torch.tensor(symbols)[:, None]
        return [[_for_fairseq(hypothesis) for hypothesis in hypotheses] for hypotheses in found]


def _for_fairseq(hypothesis: Hypothesis) -> dict[str, Any]:
    return {
        "tokens": torch.tensor(hypothesis.tokens),
        "score": hypothesis.score,
        "positional_scores": torch.tensor(hypothesis.log_probs),
        "alignment": None,
    }


@dataclass
class SignScorerConfig(FairseqDataclass):
    score_note: str = option("", "printed after the scores")


@register_scorer("slt", dataclass=SignScorerConfig)
class SignScorer(BaseScorer):
    """The same figures as `slt score`."""

    def score(self) -> float:
        return quality.score(self.pred, self.ref).scores["bleu4"]

    def result_string(self) -> str:
        return f"{quality.score(self.pred, self.ref).line()} {self.cfg.score_note}".strip()
