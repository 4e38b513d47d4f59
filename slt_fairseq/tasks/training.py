"""The task's part in a training: where it starts, each step, and when it ends."""

import logging
import sys
from contextlib import ExitStack
from functools import cached_property
from typing import Any

import numpy as np
import torch
from fairseq import checkpoint_utils
from fairseq.logging import progress_bar

from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.checkpoint.seen_sentences import record_sentences
from slt_fairseq.checkpoint.spec import ModelSpec
from slt_fairseq.common.errors import InputError
from slt_fairseq.criterions import gloss_ctc
from slt_fairseq.data.prepared import PreparedFolder, Split
from slt_fairseq.decoding.policies import parse_policy
from slt_fairseq.nn.config import NetworkConfig, SimultaneousConfig
from slt_fairseq.nn.network import Network
from slt_fairseq.nn.simultaneous import SimultaneousNetwork
from slt_fairseq.tasks import (
    initialization,
    key_points,
    lifetime,
    origin,
    precision,
    recovery,
    schedule,
    validation,
)
from slt_fairseq.tasks.dataset import SignDataset
from slt_fairseq.tasks.hardware import choose_gradient_exchange, training_autocast
from slt_fairseq.tasks.saving import SaveFolder
from slt_fairseq.tasks.teacher import Teacher

logger = logging.getLogger(__name__)


class Training:
    def __init__(self, run: Any, cfg: Any, folder: PreparedFolder, held: ExitStack) -> None:
        """`run` is the whole configuration, and `cfg` the task's. `held` lasts for the run."""
        self.run = run
        self.cfg = cfg
        self.folder = folder
        has_gpu = torch.cuda.is_available() and not run.common.cpu
        self.device = torch.device("cuda" if has_gpu else "cpu")
        self.lags: list[int] = []
        self.translator: Teacher | None = None  # whose translations are targets too
        self._optimizer: Any = None
        self._validated_at = -1
        self._best_saved: float | None = None
        self._lacks_best = False  # whether the restored score's checkpoint is in another folder
        if cfg.time_stretch and folder.description.features.glosses:
            raise InputError("glosses cannot be stretched, so leave out --time-stretch.")
        lifetime.forget_earlier_trainings()
        opened_now = int(run.common.log_file is not None)
        lifetime.close_log_files(logging.getLogger("fairseq_cli.train"), keep=opened_now)
        held.callback(lifetime.close_log_files, progress_bar.logger, keep=0)
        choose_gradient_exchange(run.distributed_training, self.device)
        # fairseq would send a checkpoint to the other ranks as a pickle that torch refuses.
        run.checkpoint.load_checkpoint_on_all_dp_ranks = True
        if run.common.fp16 and not has_gpu:
            run.common.fp16_no_flatten_grads = True  # fairseq flattens them only on a GPU
        self.save_folder = SaveFolder(run.checkpoint)
        is_first_rank = run.distributed_training.distributed_rank == 0
        self.saves = is_first_rank and not run.checkpoint.no_save
        if self.saves:
            self.save_folder.take(held)
            recovery.repair(self.save_folder)
        if torch.distributed.is_initialized():
            torch.distributed.barrier()

    @cached_property
    def split(self) -> Split:
        return self.folder.split(self.run.dataset.train_subset)

    def describe(self, config: NetworkConfig, lags: list[int]) -> ModelSpec:
        """The model that this training makes. `lags` are the values of --waitk."""
        self.lags = _lags_to_train(config, lags)
        config = key_points.with_hands_found(config, self.folder.description.features, self.split)
        spec = ModelSpec(
            self.folder.description,
            config,
            initialization.sizes_of(self.folder),
            longest_clip=int(self.split.lengths.max()),
            beam=self.run.generation.beam,
            lenpen=self.run.generation.lenpen,
            ctc_weight=self.cfg.search_ctc_weight or 0.0,
            policy=self.cfg.policy,
            seen_sentences=record_sentences(self.split.texts),
            translates=self.run.criterion._name != gloss_ctc.NAME,
        )
        if spec.translates:
            spec.search()  # refuses settings that no search could use
        return spec

    def first_network(self, spec: ModelSpec) -> Network:
        """Fresh or inherited weights. If this is a restart, fairseq then loads its own."""
        saving = self.run.checkpoint
        network = initialization.new_network(spec, self.folder)
        if spec.policy:
            if not isinstance(network, SimultaneousNetwork):
                raise InputError("--policy needs a simultaneous model such as simulslt.")
            parse_policy(spec.policy).check_fits(network)
        restored = recovery.checkpoint_to_restore(self.save_folder)
        validation.keep_the_best(self.run, restored, spec.translates)
        if self.saves:
            recovery.protect(self.save_folder, restored)
        start = origin.origin_of(self.cfg.init_encoder, saving.finetune_from_model)
        if restored is None:
            initialization.inherit(network, spec, self.cfg.init_encoder, saving.finetune_from_model)
            key_points.fit_geometry(network, self.split, bool(start))
            self.save_folder.origin = start
        else:
            origin.require_same_origin(restored, start)
            recovery.check_restart(self.run, spec, restored, self.save_folder)
            self._carry_on(restored)
        if restored is None or saving.reset_optimizer:
            schedule.check(self.run)
        saving.finetune_from_model = None  # fairseq would insist on every tensor's shape
        return network

    def _carry_on(self, restored: Checkpoint) -> None:
        """Bring back what fairseq forgets at a restart."""
        folder = self.save_folder
        starts_over = self.run.checkpoint.reset_optimizer
        folder.origin = origin.recorded_origin(restored)
        if restored.run_id and (folder.checkpoints() or not starts_over):
            folder.run_id = restored.run_id
        if not starts_over:
            extra = restored.state["extra_state"]
            lifetime.early_stopping().update(extra.get("early_stopping", {}))
        if self.saves and folder.best.exists():
            self._best_saved = Checkpoint(folder.best).state.get("extra_state", {}).get("best")
        self._lacks_best = self.saves and not folder.best.exists()

    def dataset(self) -> SignDataset:
        dataset = SignDataset(
            self.split,
            self.folder.description,
            self.run.common.seed,
            self.cfg.time_stretch,
            self.cfg.bucket_batches,
            self.run.dataset.curriculum,
        )
        schedule.require_an_update(self.run, dataset)
        if self.translator is not None:
            cache = self.save_folder.path if self.saves else None
            dataset.teacher_tokens = self.translator.translations(self.split, cache)
        return dataset

    def begin_epoch(self) -> None:
        lifetime.close_log_files(progress_bar.logger, keep=1)
        if self._best_saved is not None:
            # Neither a reset nor a return to an earlier checkpoint may let a worse model win.
            checkpoint_utils.save_checkpoint.best = self._best_saved
            self._best_saved = None
        if self._lacks_best:
            # Or the folder would get no best checkpoint until that score was beaten.
            vars(checkpoint_utils.save_checkpoint).pop("best", None)
            self._lacks_best = False

    def step(
        self,
        sample: dict[str, Any],
        model: Any,
        criterion: Any,
        optimizer: Any,
        update: int,
        ignore_grad: bool,
    ) -> tuple[Any, int, dict[str, Any]]:
        """The forward and the backward pass of one batch."""
        common = self.run.common
        if isinstance(sys.exc_info()[1], FloatingPointError):  # fairseq is repeating a failed step
            raise InputError(
                f"the gradient of update {update + 1} is not a number, so training has diverged. "
                "Use a lower --lr, a warm-up or --clip-norm."
            )
        if common.amp and optimizer is not self._optimizer:
            precision.install_scaler(optimizer, self.device, common)
        self._optimizer = optimizer
        if self.lags:
            sample["waitk"] = int(np.random.default_rng([common.seed, update]).choice(self.lags))
        if ignore_grad and self.translator is not None:
            sample.setdefault("teacher_text", sample["text"])  # an idle rank repeats a dev batch
        if self._is_at_minimum_rate():
            # fairseq would go on to the end of the epoch. This ends it, with no more learning.
            self.run.optimization.max_update = update + 1
            model.eval()
        with training_autocast(self.device, self.cfg.precision, common.fp16, common.amp):
            loss, clips, log = criterion(model, sample)
        optimizer.backward(loss * 0 if ignore_grad else loss)
        if common.fp16 and self.device.type == "cpu":
            precision.drop_overflow(optimizer, model)
        return loss, clips, log

    def update(self, optimizer: Any) -> None:
        if self._is_at_minimum_rate():
            if self.run.common.amp:
                optimizer.scaler.update()
        elif self.run.common.amp:
            precision.step_scaled(optimizer)
        else:
            optimizer.step()

    def observe(self, stats: dict[str, Any]) -> None:
        """Take one validation's results. Of several subsets, the first decides."""
        saving = self.run.checkpoint
        metric = saving.best_checkpoint_metric
        if metric not in stats:
            raise InputError(
                f"--best-checkpoint-metric {metric} is not among those logged: {', '.join(stats)}."
            )
        if self._plateau is not None and stats["num_updates"] != self._validated_at:
            sign = 1 if saving.maximize_best_checkpoint_metric else -1
            self._plateau.observe(sign * stats[metric])
        self._validated_at = stats["num_updates"]
        if self.folder.description.leak_warning:
            logger.warning(self.folder.description.leak_warning)

    @property
    def _plateau(self) -> Any:
        """The `validation_plateau` scheduler, if that is the one in use."""
        return getattr(self._optimizer, "plateau", None)

    def _is_at_minimum_rate(self) -> bool:
        return self._plateau is not None and self._plateau.rate <= self.run.optimization.stop_min_lr


def _lags_to_train(config: NetworkConfig, lags: list[int]) -> list[int]:
    if not isinstance(config, SimultaneousConfig):
        return lags
    if config.change_head:
        if lags:
            raise InputError("--change-head trains on random prefixes, so it takes no --waitk.")
        return [1]  # the second pass sees a segment at a time
    if not lags:
        raise InputError(
            "a simultaneous model needs --waitk to train, such as --waitk 3 or --waitk 1,3,5,7."
        )
    return lags
