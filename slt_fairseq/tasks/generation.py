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

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import write_lines
from slt_fairseq.common.options import option
from slt_fairseq.data.prepared import Split
from slt_fairseq.decoding.beam import Hypothesis
from slt_fairseq.inference.ensemble import member_paths, require_compatible
from slt_fairseq.inference.results import Translation
from slt_fairseq.inference.translator import Translator
from slt_fairseq.metrics import quality
from slt_fairseq.nn.inference_precision import with_precision
from slt_fairseq.nn.network import Network
from slt_fairseq.text.symbols import EOS
from slt_fairseq.text.tokenizer import SPACE

logger = logging.getLogger(__name__)

# These stand for "the checkpoint's own", since fairseq's fields cannot be None.
UNSET = {"beam": 0, "lenpen": math.nan, "max_len_b": -1}
_REVISES = "(whole-sentence beam: it can revise words, so this is not simultaneous)"
_NO_TEXT = Hypothesis([EOS], [0.0], 0.0)


def build_generator(task: Any, models: list[Any], flags: Any) -> "Generator":
    """`flags` are fairseq's generation settings."""
    run = task.run
    require_compatible(task.specs, member_paths(run.common_eval.path))
    networks = [_in_precision(model.network, task.cfg.precision, run.common) for model in models]
    first, *others = zip(networks, task.specs)
    results = run.common_eval.results_path
    generator = Generator(
        Translator(*first, others=others),
        {**_search_settings(flags), **_task_settings(task.cfg, task.lags)},
        task.target_dictionary,
        task.dataset(run.dataset.gen_subset).split,
        Path(results) if results else None,
        warning=task.folder.description.leak_warning,
    )
    flags.beam = generator.search.beam  # which fairseq prints
    notes = [_REVISES] if task.cfg.whole_sentence_beam else []
    if generator.search.consensus:
        notes.append(f"(a consensus of {generator.search.consensus} draws, in place of the beam)")
    if generator.warning:
        logger.warning(generator.warning)
        notes.append(f"Warning: {generator.warning}")
    if run.scoring is None or run.scoring._name in ("bleu", "slt"):
        scoring = {"score_note": " ".join(notes), "score_glosses": generator.search.glosses}
        run.scoring = OmegaConf.create({"_name": "slt", **scoring})
    return generator


def _in_precision(network: Network, precision: str, common: Any) -> Network:
    if precision == "auto":
        return network
    if common.fp16:
        raise InputError(f"give --fp16 or --precision {precision}, not both.")
    if precision == "int8" and torch.cuda.is_available() and not common.cpu:
        raise InputError("int8 runs on the CPU. Add --cpu, or give another --precision.")
    return with_precision(network, precision)


def _search_settings(flags: Any) -> dict[str, Any]:
    settings = {"beam": flags.beam or None, "nbest": flags.nbest}
    if not math.isnan(flags.lenpen):
        settings["lenpen"] = flags.lenpen
    if flags.unnormalized:
        if settings.get("lenpen"):
            raise InputError("--unnormalized means no length penalty, so leave out --lenpen.")
        settings["lenpen"] = 0.0
    if flags.min_len != 1:  # fairseq's default, and ours for text
        settings["min_len"] = flags.min_len
    if flags.max_len_b >= 0:
        settings["max_len"] = flags.max_len_b
    return settings


def _task_settings(cfg: Any, lags: list[int]) -> dict[str, Any]:
    if len(lags) > 1 or (cfg.whole_sentence_beam and not lags):
        raise InputError("translating takes one value of --waitk. `slt curve` runs several.")
    if cfg.whole_sentence_beam and (cfg.policy or cfg.live):
        raise InputError("--whole-sentence-beam goes with --waitk, not with --policy or --live.")
    settings = {
        "ctc_weight": cfg.search_ctc_weight,
        "consensus": cfg.consensus,
        "policy": cfg.policy,
        "live": cfg.live,
        "glosses": cfg.glosses,
    }
    if lags:
        settings["masks" if cfg.whole_sentence_beam else "waitk"] = lags[0]
    return settings


@dataclass
class Generator:
    translator: Translator
    settings: dict[str, Any]
    dictionary: Dictionary
    split: Split
    results: Path | None
    warning: str | None  # why scores on this folder cannot be trusted

    def __post_init__(self) -> None:
        self.eos = self.dictionary.eos()
        self.search = self.translator.plan(**self.settings).search
        self.texts: dict[int, str] = {}
        self.references = self.split.texts
        if self.search.glosses:
            self.references = [entry.gloss for entry in self.split.entries]

    def generate(
        self, models: list[Any], sample: dict[str, Any], **_: Any
    ) -> list[list[dict[str, Any]]]:
        indices = sample["id"].tolist()
        clips = (self.split.frames(index) for index in indices)
        found = []
        translations = self.translator.run(clips, endless=False, **self.settings)
        for index, translation in zip(indices, translations):
            self.texts[index] = translation.text
            hypotheses = self._hypotheses(translation, self.split.entries[index].id)
            found.append([self._for_fairseq(hypothesis) for hypothesis in hypotheses])
        if self.results and len(self.texts) == len(self.split):
            self._write_results(self.results)
        # fairseq spells references from token numbers. One symbol for each keeps out <unk>.
        whole = [SPACE + self.references[index].replace(" ", SPACE) for index in indices]
        sample["target"] = torch.tensor([[self.dictionary.add_symbol(text)] for text in whole])
        return found

    def _hypotheses(self, translation: Translation, name: str) -> list[Hypothesis]:
        if translation.error:
            raise InputError(f"{name}: {translation.error.removeprefix(translation.name + ': ')}")
        if translation.notice:
            logger.warning(f"{name}: {translation.notice}")
        if not translation.sentences:
            return [_NO_TEXT]
        hypotheses = [option.hypothesis for option in translation.sentences[0].alternatives]
        if len(hypotheses[0].tokens) > self.search.max_len:
            logger.warning(f"{name} stopped at {self.search.max_len} tokens (--max-len-b)")
        return hypotheses

    def _for_fairseq(self, hypothesis: Hypothesis) -> dict[str, Any]:
        tokens = hypothesis.tokens
        if self.search.glosses:  # fairseq prints through the text's dictionary and tokeniser
            corpus = self.translator.spec.corpus
            space = "" if corpus.tokenizer.kind == "word" else SPACE
            glosses = corpus.glosses.decode(tokens)
            tokens = [*(self.dictionary.add_symbol(space + gloss) for gloss in glosses), EOS]
        return {
            "tokens": torch.tensor(tokens),
            "score": hypothesis.score,
            "positional_scores": torch.tensor(hypothesis.log_probs),
            "alignment": None,
        }

    def _write_results(self, folder: Path) -> None:
        name = self.split.name
        write_lines(folder / f"{name}.hyp", (self.texts[index] for index in sorted(self.texts)))
        write_lines(folder / f"{name}.ref", self.references)
        languages = [entry.language for entry in self.split.entries]
        if any(languages):
            write_lines(folder / f"{name}.language", languages)
        if self.warning:
            write_lines(folder / f"{name}.warning", [self.warning])


@dataclass
class SignScorerConfig(FairseqDataclass):
    score_note: str = option("", "printed after the scores")
    score_glosses: bool = option(False, "score glosses; --glosses sets this")


@register_scorer("slt", dataclass=SignScorerConfig)
class SignScorer(BaseScorer):
    """The same figures as `slt score`."""

    def score(self) -> float:
        report = self._report()
        if report is None:
            return math.nan
        return report.scores["wer" if self.cfg.score_glosses else "bleu4"]

    def result_string(self) -> str:
        report = self._report()
        line = "no clip has a reference to score against." if report is None else report.line()
        return f"{line} {self.cfg.score_note}".strip()

    def _report(self) -> quality.Report | None:
        """Clips without reference glosses are left out."""
        pairs = [pair for pair in zip(self.pred, self.ref) if pair[1]]
        if not pairs:
            return None
        hypotheses, references = zip(*pairs)
        return quality.score(hypotheses, references, "gloss" if self.cfg.score_glosses else None)
