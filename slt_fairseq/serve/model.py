"""The model that a server runs, with its settings."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from slt_fairseq.common.errors import InputError
from slt_fairseq.features.frames import MAX_FRAMES
from slt_fairseq.inference.inputs import Input
from slt_fairseq.inference.pipeline import Progress
from slt_fairseq.inference.stream import Stream
from slt_fairseq.inference.translator import Translator
from slt_fairseq.serve.answers import TEACH_SENTENCES, Message
from slt_fairseq.serve.stepping import Stepper


@dataclass(frozen=True)
class ServedModel:
    translator: Translator
    decoding: dict[str, Any]  # as for `Translator.translate`
    endless: bool | None = None  # whether to look for sentences; None decides as `slt translate`
    stepper: Stepper = field(default_factory=Stepper)

    @property
    def reads_video(self) -> bool:
        reader = self.translator.reader
        return reader.extractor is not None and reader.feature_extractor.takes == "pictures"

    @property
    def unspaced(self) -> bool:
        """Whether words are joined without spaces. Glosses never are."""
        return not self.translator.plan(**self.decoding).wording.separator

    @property
    def finds_sentences(self) -> bool:
        """Whether a live session can have several. Nobody knows beforehand how long it will be."""
        if self.endless is None:
            return self.translator.spec.sentence_finder is not None
        return self.endless

    @property
    def most_frames(self) -> int | None:
        """In one session or file, or None if there is no limit."""
        if self.finds_sentences:
            return None
        return MAX_FRAMES if self.endless is False else self.translator.spec.longest_sentence

    def require_video(self) -> None:
        if not self.reads_video:
            raise InputError(
                "this model was trained on poses or ready-made features, and cannot read video. "
                "Start the server with a model that was trained on videos."
            )

    def require_room_for(self, frames: int) -> None:
        if self.most_frames is not None and frames > self.most_frames:
            seconds = self.most_frames * self.translator.spec.sizes.frame_ms / 1000
            raise InputError(
                f"this model reads one sentence, of at most {seconds:.0f} s. {TEACH_SENTENCES}"
            )

    def greeting(self) -> Message:
        features = self.translator.spec.corpus.features
        return {
            "type": "ready",
            "width": features.width,
            "frame_ms": features.frame_ms,
            "unspaced": self.unspaced,
        }

    def new_stream(self) -> Stream:
        endless = True if self.finds_sentences else self.endless
        return self.translator.stream(endless=endless, **self.decoding)

    def follow(self, recording: Input) -> Iterator[Progress]:
        """Translate a whole recording, as `slt translate` does."""
        return self.translator.steps(
            [recording], endless=self.endless, every_chunk=True, **self.decoding
        )
