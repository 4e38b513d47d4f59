"""What fairseq-generate calls: the search, the result files and the closing score."""

import logging
import math
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import torch
from fairseq.data import Dictionary
from fairseq.dataclass import FairseqDataclass
from fairseq.dataclass.configs import GenerationConfig
from fairseq.scoring import BaseScorer, register_scorer

from slt_fairseq.checkpoint.spec import ModelSpec
from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import write_lines
from slt_fairseq.common.options import flag, option
from slt_fairseq.data.batch import Batch
from slt_fairseq.data.prepared import Split
from slt_fairseq.decoding.beam import Hypothesis, Search
from slt_fairseq.decoding.offline import search_clips
from slt_fairseq.decoding.policies import Policy
from slt_fairseq.decoding.session import Session, advance
from slt_fairseq.metrics import quality
from slt_fairseq.text.tokenizer import SPACE

logger = logging.getLogger(__name__)

# These stand for "the checkpoint's own", since fairseq's fields cannot be None.
UNSET = {"beam": 0, "lenpen": math.nan, "max_len_b": -1}
_HONOURED = {*UNSET, "_name", "nbest", "min_len", "unnormalized", "no_seed_provided"}


def refuse_unsupported(run: Any) -> None:
    defaults = GenerationConfig()
    names = [field.name for field in fields(defaults) if field.name not in _HONOURED]
    given = [name for name in names if run.generation[name] != getattr(defaults, name)]
    given += [name for name in ("bpe", "tokenizer") if run[name]]
    given += ["post_process"] if run.common_eval.post_process else []
    given += ["num_shards"] if run.distributed_training.distributed_world_size > 1 else []
    if given:
        raise InputError(
            f"sign_to_text does not support {flag(given[0])}. Its search takes --beam, --nbest, --lenpen, "
            "--unnormalized, --min-len and --max-len-b."
        )
    if ":" in run.common_eval.path:
        raise InputError(
            "sign_to_text does not support ensembles. `slt average` makes one checkpoint of several."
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
