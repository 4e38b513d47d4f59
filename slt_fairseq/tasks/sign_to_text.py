"""The task that joins a prepared folder, a network and fairseq's commands.

It answers fairseq's hooks. The work is in `training`, `validation` and `generation`.
"""

import logging
from argparse import ArgumentParser
from functools import cached_property
from types import SimpleNamespace
from typing import Any

from fairseq.data import Dictionary
from fairseq.models import MODEL_DATACLASS_REGISTRY
from fairseq.tasks import FairseqTask, register_task

from slt_fairseq.checkpoint.configs import network_config
from slt_fairseq.checkpoint.spec import KEY, ModelSpec
from slt_fairseq.common.errors import InputError, exit_on_bad_input, located
from slt_fairseq.criterions.base import SignCriterion, summed
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.decoding.policies import parse_lags
from slt_fairseq.models.architectures import SignModel
from slt_fairseq.nn.network import Network
from slt_fairseq.nn.simultaneous import build_network
from slt_fairseq.recipes.checking import check_running_recipe
from slt_fairseq.tasks import command_line, config, generation, lifetime, validation
from slt_fairseq.tasks.dataset import SignDataset
from slt_fairseq.tasks.hardware import keep_freed_memory
from slt_fairseq.tasks.teacher import Teacher
from slt_fairseq.tasks.training import Training

logger = logging.getLogger(__name__)

StepResult = tuple[Any, int, dict[str, Any]]  # the loss, the number of clips, and what is logged


@register_task("sign_to_text", dataclass=config.SignToTextConfig)
class SignToTextTask(FairseqTask):
    """Translate sign language features into text."""

    training: Training  # only in a run that trains

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        super().add_args(parser)
        if isinstance(parser, ArgumentParser):  # fairseq also passes a group, for its own docs
            command_line.adapt(parser)

    @classmethod
    @exit_on_bad_input()
    def setup_task(cls, cfg: Any, from_checkpoint: bool = False, **_: Any) -> "SignToTextTask":
        # conda-forge's fairseq passes no `from_checkpoint`, but marks settings that it loads.
        was_loaded = bool(cfg._get_root()._get_flag("allow_objects"))
        return cls(cfg, from_checkpoint or was_loaded)

    def __init__(self, cfg: Any, from_checkpoint: bool) -> None:
        super().__init__(cfg)
        config.check(cfg)
        self.run = cfg._get_root()  # fairseq hands a task only its own section
        self.is_generating = not from_checkpoint and self.run.common_eval.path is not None
        self.is_training = not from_checkpoint and not self.is_generating
        self.lags = parse_lags(cfg.waitk) if cfg.waitk is not None else []
        self.specs: list[ModelSpec] = []  # one for each model of an ensemble
        self.teacher: Network | None = None
        if from_checkpoint:
            return
        lifetime.explain_errors()
        command_line.check_run(self.run, "train" if self.is_training else "generate")
        keep_freed_memory()
        self.corpus = self.folder.description
        if self.is_training:
            check_running_recipe()
            self.training = Training(self.run, cfg, self.folder, lifetime.begin_run(self))

    @property
    def spec(self) -> ModelSpec:
        return self.specs[0]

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
        self.specs.append(ModelSpec.from_task_state(state_dict))
        self.corpus = self.spec.corpus

    @exit_on_bad_input()
    def load_dataset(self, split: str, **_: Any) -> None:
        with located(f"the checkpoint does not fit {self.folder.path}"):
            self.corpus.require_same_frames(self.folder.description)
            try:
                self.corpus.require_same_interface(self.folder.description)
            except InputError as error:
                raise InputError(f"{error} `slt evaluate` scores a model on any text.") from None
        if self.is_training and split == self.run.dataset.train_subset:
            self.datasets[split] = self.training.dataset()
        else:
            self.datasets[split] = SignDataset(self.folder.split(split), self.corpus, seed=None)
        self.datasets[split].resists_halving = self.is_training and self.run.common.fp16

    @exit_on_bad_input()
    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> SignModel:
        self.model = super().build_model(cfg, from_checkpoint)
        return self.model

    def build_network(self, cfg: Any) -> Network:
        """`cfg` is fairseq's section for the model."""
        if self.is_training:
            settings = network_config(cfg, MODEL_DATACLASS_REGISTRY[cfg._name])
            self.specs = [self.training.describe(settings, self.lags)]
        spec = self.specs[-1]
        if self.lags and not spec.simultaneous:
            raise InputError(
                "--waitk needs a simultaneous model such as simulslt, "
                "but this one reads whole clips."
            )
        if not self.is_training:
            return build_network(spec.config, spec.sizes)
        self.lags = self.training.lags
        return self.training.first_network(spec)

    @exit_on_bad_input()
    def build_criterion(self, cfg: Any, *args: Any, **kwargs: Any) -> SignCriterion:
        criterion = super().build_criterion(cfg, *args, **kwargs)
        criterion.check_fits(self.model.network)
        if self.is_training and "teacher" in cfg and not cfg.teacher:
            logger.warning(
                "no teacher is given, so this run has no knowledge distillation; "
                "the published SimulSLT distils from an offline model "
                "(criterion.teacher=CKPT, or --teacher CKPT in fairseq-train)",
                extra={"compares_with_paper": True},
            )
        return criterion

    def load_teacher(self, path: str, translates: bool) -> None:
        """For a criterion that distils. If the teacher `translates`, batches hold its text."""
        teacher = Teacher(path, self.corpus, self.training.device)
        self.teacher = teacher.network
        if translates:
            self.training.translator = teacher

    def begin_epoch(self, epoch: int, model: Any) -> None:
        self.training.begin_epoch()

    @exit_on_bad_input()
    def train_step(
        self,
        sample: dict[str, Any],
        model: Any,
        criterion: Any,
        optimizer: Any,
        update_num: int,
        ignore_grad: bool = False,
    ) -> StepResult:
        SignDataset.restore_precision(sample)
        return self.training.step(sample, model, criterion, optimizer, update_num, ignore_grad)

    def optimizer_step(self, optimizer: Any, model: Any, update_num: int) -> None:
        self.training.update(optimizer)

    def begin_valid_epoch(self, epoch: int, model: Any) -> None:
        validation.share_buffers(model)

    @exit_on_bad_input()
    def valid_step(self, sample: dict[str, Any], model: Any, criterion: Any) -> StepResult:
        SignDataset.restore_precision(sample)
        sample["waitk"] = validation.lag_of(self.spec, self.lags)
        loss, clips, log = super().valid_step(sample, model, criterion)
        counts = validation.translate_and_count(
            self.model.network, self.spec, sample, self.cfg.valid_beam, bool(self.cfg.waitk)
        )
        return loss, clips, {**log, **counts}

    def reduce_metrics(self, logging_outputs: list[dict[str, Any]], criterion: Any) -> None:
        super().reduce_metrics(logging_outputs, criterion)
        validation.log_scores(summed(logging_outputs))

    @exit_on_bad_input()
    def post_validate(self, model: Any, stats: dict[str, Any], aggregator: Any) -> None:
        self.training.observe(stats)

    @exit_on_bad_input()
    def build_generator(self, models: list[Any], args: Any, **_: Any) -> generation.Generator:
        return generation.build_generator(self, models, args)

    def build_bpe(self, args: Any) -> Any:
        tokenizer = self.corpus.tokenizer
        return SimpleNamespace(decode=lambda pieces: tokenizer.join(pieces.split(" ")))
