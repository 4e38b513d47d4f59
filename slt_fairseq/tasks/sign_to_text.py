"""The task that joins a prepared folder, a network and fairseq's commands."""

import logging
from argparse import ArgumentParser
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Optional

import numpy as np
import torch
from fairseq.data import Dictionary
from fairseq.dataclass import FairseqDataclass
from fairseq.tasks import FairseqTask, register_task
from omegaconf import MISSING, OmegaConf

from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.checkpoint.spec import KEY, ModelSpec, network_config
from slt_fairseq.common.errors import InputError, exit_on_bad_input, located
from slt_fairseq.common.options import option, require_at_least, require_choice, require_share
from slt_fairseq.criterions.base import SignCriterion, summed
from slt_fairseq.data.batch import Batch
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.decoding.offline import search_clips
from slt_fairseq.decoding.policies import WaitK, parse_lags, parse_policy
from slt_fairseq.metrics import quality
from slt_fairseq.models.architectures import SignModel
from slt_fairseq.nn.network import Network
from slt_fairseq.nn.simultaneous import build_network
from slt_fairseq.tasks import generation, initialization, recovery, validation
from slt_fairseq.tasks.dataset import SignDataset
from slt_fairseq.tasks.hardware import PRECISIONS, keep_freed_memory, training_autocast

logger = logging.getLogger(__name__)


@dataclass
class SignToTextConfig(FairseqDataclass):
    data: str = option(MISSING, "a folder made by `slt prepare`")
    waitk: Optional[str] = option(
        None, "segments to wait for; in training, a list such as 1,3,5,7 draws k for each batch"
    )
    policy: Optional[str] = option(
        None, "in fairseq-generate, stream by this policy, such as adaptive:0.2"
    )
    whole_sentence_beam: bool = option(
        False, "with --waitk, the paper's beam, which can revise words: not simultaneous"
    )
    search_ctc_weight: Optional[float] = option(
        None,
        "in fairseq-generate, the CTC head's share of each token's score (default: the model's)",
    )
    init_encoder: Optional[str] = option(
        None, "start from this checkpoint's encoder; the vocabulary may differ"
    )
    time_stretch: float = option(0.0, "stretch or shrink each training clip by up to this share")
    valid_beam: int = option(1, "beam size at validation")
    precision: str = option(
        "auto", "auto: bfloat16 in training where native, else float32; float32; bfloat16"
    )


@register_task("sign_to_text", dataclass=SignToTextConfig)
class SignToTextTask(FairseqTask):
    """Translate sign language features into text."""

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        super().add_args(parser)
        # Batches are slices of a mapped file, and a worker process costs more than it saves.
        parser.set_defaults(best_checkpoint_metric="bleu4", num_workers=0, data_buffer_size=0)
        if parser.get_default("beam") is not None:
            parser.set_defaults(**generation.UNSET)

    @classmethod
    @exit_on_bad_input()
    def setup_task(cls, cfg: Any, from_checkpoint: bool = False, **_: Any) -> "SignToTextTask":
        return cls(cfg, from_checkpoint)

    def __init__(self, cfg: Any, from_checkpoint: bool) -> None:
        super().__init__(cfg)
        require_share(cfg, "time_stretch")
        require_at_least(cfg, 1, "valid_beam")
        require_choice(cfg, "precision", PRECISIONS)
        self.run = cfg._get_root()  # fairseq hands a task only its own section
        self.is_generating = not from_checkpoint and self.run.common_eval.path is not None
        self.is_training = not from_checkpoint and not self.is_generating
        self.lags = parse_lags(cfg.waitk) if cfg.waitk is not None else []
        self.teacher: Network | None = None
        self._teacher_spec: ModelSpec | None = None  # set if the teacher's translations are targets
        self._plateau: Any = None
        self._validated_at = -1
        if not from_checkpoint:
            self.corpus = self.folder.description
            keep_freed_memory()
        if self.is_generating:
            generation.refuse_unsupported(self.run)
            Checkpoint(
                self.run.common_eval.path.replace(
                    ".pt", f"{self.run.checkpoint.checkpoint_suffix}.pt"
                )
            )
        elif self.is_training:
            validation.keep_the_best(self.run)

    @cached_property
    def folder(self) -> PreparedFolder:
        return PreparedFolder(self.cfg.data)

    @cached_property
    def target_dictionary(self) -> Dictionary:
        dictionary = Dictionary()
        for symbol in self.corpus.tokenizer.vocabulary.symbols:
            dictionary.add_symbol(symbol, overwrite=True)
        return dictionary

    def has_sharded_data(self, split: str) -> bool:
        return False

    def state_dict(self) -> dict[str, Any]:
        return {KEY: self.spec.to_plain()}

    @exit_on_bad_input()
    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.spec = ModelSpec.from_task_state(state_dict)
        self.corpus = self.spec.corpus

    @exit_on_bad_input()
    def load_dataset(self, split: str, **_: Any) -> None:
        with located(f"the checkpoint does not fit {self.folder.path}"):
            self.corpus.require_same_interface(self.folder.description)
        trains = self.is_training and split == self.run.dataset.train_subset
        seed = self.run.common.seed if trains else None
        dataset = self.datasets[split] = SignDataset(
            self.folder.split(split), self.corpus, seed, self.cfg.time_stretch
        )
        if trains and self.teacher is not None and self._teacher_spec is not None:
            dataset.teacher_tokens = initialization.teacher_translations(
                self.teacher, self._teacher_spec, dataset.split
            )

    @exit_on_bad_input()
    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> SignModel:
        self.model = super().build_model(cfg, from_checkpoint)
        return self.model

    def build_network(self, cfg: Any, simultaneous: bool) -> Network:
        if self.lags and not simultaneous:
            raise InputError(
                "--waitk needs a simultaneous model such as simulslt, but this one reads whole clips."
            )
        if not self.is_training:
            return build_network(self.spec.config, self.spec.sizes)
        if simultaneous and cfg.change_head:
            if self.lags:
                raise InputError("--change-head trains on random prefixes, so it takes no --waitk.")
            self.lags = [1]  # the second pass sees a segment at a time
        if simultaneous and not self.lags:
            raise InputError(
                "a simultaneous model needs --waitk to train, such as --waitk 3 or --waitk 1,3,5,7."
            )
        config, search = network_config(cfg, simultaneous), self.run.generation
        longest = int(self.folder.split(self.run.dataset.train_subset).lengths.max())
        self.spec = ModelSpec(
            self.corpus,
            config,
            initialization.sizes_of(self.folder),
            longest,
            search.beam,
            search.lenpen,
        )
        self.spec.search()
        network = initialization.new_network(self.spec, self.folder, self.cfg.init_encoder)
        recovery.check_restart(self.run, self.spec)
        return network

    @exit_on_bad_input()
    def build_criterion(self, cfg: Any, *args: Any, **kwargs: Any) -> SignCriterion:
        criterion = (
            super().build_criterion(cfg, *args, **kwargs) if cfg._name != "cross_entropy" else None
        )
        if not isinstance(criterion, SignCriterion):
            raise InputError(
                "sign_to_text needs --criterion label_smoothed_kt or --criterion ctc_distillation."
            )
        criterion.check_fits(self.model.network)
        return criterion

    def load_teacher(self, path: str, translates: bool) -> None:
        teacher = Checkpoint(path)
        with located(f"the teacher {path}"):
            teacher.spec.corpus.require_same_interface(self.corpus)
        self.teacher, self._teacher_spec = teacher.network(), teacher.spec if translates else None

    def train_step(
        self,
        sample: dict[str, Any],
        model: Any,
        criterion: Any,
        optimizer: Any,
        update_num: int,
        ignore_grad: bool = False,
    ) -> tuple[Any, int, dict[str, Any]]:
        self._plateau = getattr(optimizer, "plateau", None)
        if self.lags:
            sample["waitk"] = int(
                np.random.default_rng([self.run.common.seed, update_num]).choice(self.lags)
            )
        if (
            self._at_minimum_rate()
        ):  # fairseq would go on to the end of the epoch; this ends it, with no more learning
            self.run.optimization.max_update = update_num + 1
            return super().valid_step(sample, model, criterion)
        common, device = self.run.common, sample["net_input"]["frames"].device
        with training_autocast(device, self.cfg.precision, common.fp16, common.amp):
            loss, clips, log = criterion(model, sample)
        optimizer.backward(loss * 0 if ignore_grad else loss)
        return loss, clips, log

    def optimizer_step(self, optimizer: Any, model: Any, update_num: int) -> None:
        if not self._at_minimum_rate():
            optimizer.step()

    def _at_minimum_rate(self) -> bool:
        return self._plateau is not None and self._plateau.rate <= self.run.optimization.stop_min_lr

    def begin_valid_epoch(self, epoch: int, model: Any) -> None:
        if torch.distributed.is_initialized():  # validate the batch-norm statistics that get saved
            for buffer in model.buffers():
                torch.distributed.broadcast(buffer, 0)

    def valid_step(
        self, sample: dict[str, Any], model: Any, criterion: Any
    ) -> tuple[Any, int, dict[str, Any]]:
        sample["waitk"] = self._valid_lag()
        loss, clips, log = super().valid_step(sample, model, criterion)
        batch, network = Batch.of(sample), self.model.network
        with torch.inference_mode():
            encoding = network.encode(batch.frames, batch.layout, batch.waitk)
            if not self.cfg.waitk:
                encoding = replace(encoding, waitk=None)
            found = search_clips(network, encoding, self.spec.search(self.cfg.valid_beam))
        texts = [self.corpus.tokenizer.decode(hypotheses[0].tokens) for hypotheses in found]
        return (
            loss,
            clips,
            {
                **log,
                **validation.as_log(quality.tally(texts, sample["references"], sample["unit"])),
            },
        )

    def _valid_lag(self) -> int | None:
        """The middle one of the lags trained on."""
        return (
            sorted(self.lags)[(len(self.lags) - 1) // 2]
            if self.lags
            else 1
            if self.spec.simultaneous
            else None
        )

    def reduce_metrics(self, logging_outputs: list[dict[str, Any]], criterion: Any) -> None:
        super().reduce_metrics(logging_outputs, criterion)
        validation.log_scores(summed(logging_outputs))

    @exit_on_bad_input()
    def post_validate(self, model: Any, stats: dict[str, Any], aggregator: Any) -> None:
        metric = self.run.checkpoint.best_checkpoint_metric
        if metric not in stats:
            raise InputError(
                f"--best-checkpoint-metric {metric} is not among those logged: {', '.join(stats)}."
            )
        if (
            self._plateau is not None and stats["num_updates"] != self._validated_at
        ):  # the first subset decides
            self._plateau.observe(
                stats[metric]
                if self.run.checkpoint.maximize_best_checkpoint_metric
                else -stats[metric]
            )
        self._validated_at = stats["num_updates"]

    @exit_on_bad_input()
    def build_generator(self, models: list[Any], args: Any, **_: Any) -> generation.Generator:
        search, revises = (
            generation.search_from(args, self.spec, self.cfg.search_ctc_weight),
            self.cfg.whole_sentence_beam,
        )
        if self.cfg.policy and (self.lags or not self.spec.simultaneous):
            raise InputError("--policy takes the place of --waitk, and needs a simultaneous model.")
        if len(self.lags) > 1 or (revises and not self.lags):
            raise InputError("translating takes one value of --waitk. `slt curve` runs several.")
        policy = (
            parse_policy(self.cfg.policy)
            if self.cfg.policy
            else WaitK(self.lags[0])
            if self.lags and not revises
            else None
        )
        if policy:
            policy.check_fits(models[0].network)
        if policy and search.nbest > 1:
            raise InputError("a stream has one translation, so --nbest does not go with --waitk.")
        args.beam = search.beam
        note = (
            "(whole-sentence beam: it can revise words, so this is not simultaneous)"
            if revises
            else ""
        )
        if self.run.scoring is None or self.run.scoring._name == "bleu":
            self.run.scoring = OmegaConf.create({"_name": "slt", "score_note": note})
        if self.cfg.precision == "bfloat16":
            models[0].bfloat16()
        results = self.run.common_eval.results_path
        return generation.Generator(
            search,
            self.spec,
            self.target_dictionary,
            self.dataset(self.run.dataset.gen_subset).split,
            Path(results) if results else None,
            policy=policy,
            masks=self.lags[0] if revises else None,
        )

    def build_bpe(self, args: Any) -> Any:
        return SimpleNamespace(decode=lambda pieces: self.corpus.tokenizer.join(pieces.split(" ")))
