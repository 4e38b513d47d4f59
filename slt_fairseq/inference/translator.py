"""Translating from Python, with nothing but a checkpoint."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from slt_fairseq.checkpoint.locating import find_checkpoint
from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.checkpoint.spec import ModelSpec
from slt_fairseq.common.devices import choose_device
from slt_fairseq.common.errors import InputError
from slt_fairseq.common.extensions import import_user_module
from slt_fairseq.decoding.policies import Policy, WaitK
from slt_fairseq.features.glosses import gloss_frames
from slt_fairseq.features.reader import ClipReader, ReadOptions
from slt_fairseq.inference.ensemble import Location, member_paths, require_compatible
from slt_fairseq.inference.inputs import Input, InputOpener
from slt_fairseq.inference.pipeline import Pipeline, Progress
from slt_fairseq.inference.plan import Plan, Settings
from slt_fairseq.inference.results import Gloss, Translation, Word
from slt_fairseq.inference.stream import Stream
from slt_fairseq.inference.two_stage import translate_glosses
from slt_fairseq.nn.inference_precision import with_precision
from slt_fairseq.nn.network import Network
from slt_fairseq.sentences.events import Cutter
from slt_fairseq.sentences.loading import cutter_maker

__all__ = ["Stream", "Translation", "Translator", "Word"]

logger = logging.getLogger(__name__)


class Translator:
    """One model, or an ensemble. `network` and `spec` are those of the first member."""

    def __init__(
        self,
        network: Network,
        spec: ModelSpec,
        options: ReadOptions | None = None,
        others: Sequence[tuple[Network, ModelSpec]] = (),
    ) -> None:
        self.network = network
        self.spec = spec
        self.others = others
        self.paths: list[Path] = []  # of the checkpoints, which no output may replace
        self.reader = ClipReader.of_model(spec.corpus.features, options)
        self._opener = InputOpener(spec.corpus.features, self.reader)

    @classmethod
    def load(
        cls,
        path: Location | Sequence[Location],
        device: str | None = None,
        dtype: torch.dtype | None = None,
        user_dir: Location | None = None,
        precision: str | None = None,
        **reading: Any,
    ) -> "Translator":
        """Open a checkpoint, or an ensemble given as a list or as "a.pt:b.pt".

        Uses the GPU if there is one. `precision` is "float32", "bfloat16" or, on a CPU, "int8".
        Under bfloat16, or another `dtype` below float32, the text can depend on the batch.
        `reading` takes the options of `slt translate` for recordings, such as `crop`.
        """
        if user_dir is not None:
            import_user_module(user_dir)
        if dtype is not None and precision is not None:
            raise InputError("give dtype or precision, not both.")
        if dtype is not None and not dtype.is_floating_point:
            raise InputError(f'dtype must be a float, not {dtype}. Try precision="int8".')
        chosen = choose_device(device or ("cpu" if precision == "int8" else "auto"))
        names = member_paths(path)
        checkpoints = [Checkpoint(find_checkpoint(name)) for name in names]
        require_compatible([checkpoint.spec for checkpoint in checkpoints], names)
        members = []
        for checkpoint in checkpoints:
            network = checkpoint.network().to(chosen, dtype)
            if precision is not None:
                network = with_precision(network, precision)
            members.append((network, checkpoint.spec))
        translator = cls(*members[0], ReadOptions(**reading, device=device), members[1:])
        translator.paths = [checkpoint.path for checkpoint in checkpoints]
        return translator

    def translate(
        self,
        clips: Iterable[Any],
        beam: int | None = None,
        lenpen: float | None = None,
        waitk: int | None = None,
        policy: str | Policy | None = None,
        endless: bool | None = None,
        **settings: Any,
    ) -> list[str]:
        """The text of each clip, as `run` finds it. A bad clip raises an `InputError`."""
        if settings.get("nbest", 1) != 1:
            raise InputError("translate gives one text a clip. For n-best lists, use run.")
        settings.update(beam=beam, lenpen=lenpen, waitk=waitk, policy=policy)
        texts = []
        for result in self.run(clips, endless=endless, **settings):
            if result.error:
                raise InputError(result.error)
            if result.notice:
                logger.warning("%s: %s", result.name, result.notice)
            texts.append(result.text)
        return texts

    def run(
        self,
        clips: Iterable[Any],
        *,
        endless: bool | None = None,
        then: "Translator | None" = None,
        **settings: Any,
    ) -> Iterator[Translation]:
        """Translate (frames, width) arrays or files, and yield a result for each, in order.

        A bad clip gets a result with an `error`. `settings` are the fields of `Settings`, and bad
        ones raise at once. A clip much longer than the training clips is split into sentences,
        unless `endless` says otherwise. With `then`, this model recognises glosses, and that one
        translates them, by `settings`.
        """
        steps = self.steps(clips, endless=endless, then=then, **settings)
        return (step.translation for step in steps if step.is_done)

    def steps(
        self,
        clips: Iterable[Any],
        *,
        endless: bool | None = None,
        then: "Translator | None" = None,
        every_chunk: bool = False,
        **settings: Any,
    ) -> Iterator[Progress]:
        """`run`, which also yields after each chunk of a clip that is streamed as it is read.

        With `every_chunk`, all clips are read that way. The caller may stop at any step.
        """
        if isinstance(clips, str | os.PathLike) or getattr(clips, "ndim", None) == 2:
            raise InputError("translate takes a list of clips. For one clip, pass [clip].")
        if then is not None:
            results = self._run_in_two_stages(clips, endless, then, settings)
            return (Progress(result, is_done=True) for result in results)
        plan = self.plan(**settings)
        new_stream = partial(self._new_stream, plan)
        new_stream(endless)  # refuses to split without a sentence finder
        inputs = (self._opener.one(clip, f"clip {number}") for number, clip in enumerate(clips))
        return Pipeline(plan, new_stream, endless, every_chunk).run(inputs)

    def stream(
        self,
        waitk: int | None = None,
        policy: str | Policy | None = None,
        beam: int | None = None,
        lenpen: float | None = None,
        endless: bool | None = None,
        **settings: Any,
    ) -> Stream:
        """Start a stream of one sentence or, if `endless`, of any number.

        Without `waitk`, `policy` or `live`, words come when their sentence ends. The beam only
        chooses the words that come then. `endless=False` lifts the limit on how much longer than
        the training clips the one sentence may be.
        """
        plan = self.plan(waitk=waitk, policy=policy, beam=beam, lenpen=lenpen, **settings)
        return self._new_stream(plan, endless)

    def plan(self, **settings: Any) -> Plan:
        """Check these settings, and fill in the checkpoint's own."""
        known = [setting.name for setting in fields(Settings)]
        for name in settings:
            if name not in known:
                raise InputError(f"there is no setting {name!r}, only {', '.join(known)}.")
        networks, specs = zip((self.network, self.spec), *self.others)
        return Plan.of(networks, specs, Settings(**settings))

    def join(self, words: Iterable[Word]) -> str:
        words = list(words)
        are_glosses = any(isinstance(word, Gloss) for word in words)
        separator = "" if self.spec.corpus.tokenizer.unspaced and not are_glosses else " "
        return separator.join(word.text for word in words)

    def frames(self, clip: Any, name: str = "the clip") -> np.ndarray:
        """The (frames, width) features that the model gets for an array, a file or glosses."""
        features = self.spec.corpus.features
        if features.glosses is not None and isinstance(clip, str):
            return gloss_frames(clip, features)
        if isinstance(clip, str | os.PathLike):
            return self.reader.read(Path(clip))
        return features.checked(clip, name)

    def inputs_in(self, path: Location) -> list[Input]:
        """The clips in a file, for `run`: one, or one a line of glosses or skeletons."""
        return self._opener.in_file(Path(path))

    def _run_in_two_stages(
        self,
        clips: Iterable[Any],
        endless: bool | None,
        second: "Translator",
        settings: dict[str, Any],
    ) -> Iterator[Translation]:
        if not isinstance(second, Translator):
            raise InputError("then takes a second model. Pass Translator.load(path).")
        if second.spec.corpus.features.glosses is None:
            raise InputError("--then needs a model that translates glosses into text.")
        plan = second.plan(**settings)
        if plan.policy is not None:
            raise InputError("--then does not go with --waitk, --policy or --live.")
        recognised = self.run(clips, endless=endless, glosses=True)
        translate = partial(second.run, endless=False, **settings)
        return translate_glosses(recognised, translate, plan.wording.separator)

    def _new_stream(self, plan: Plan, endless: bool | None) -> Stream:
        lead_in = not isinstance(plan.policy, WaitK)
        cutter = self._new_cutter(lead_in) if endless else None
        return Stream(plan, cutter, any_length=endless is False)

    @cached_property
    def _new_cutter(self) -> Callable[[bool], Cutter]:
        return cutter_maker(self.spec, self.network.decoder.norm.weight.device)
