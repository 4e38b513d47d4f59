"""One clip on its way through SimulEval. Delays are in milliseconds, or in glosses."""

import time
from typing import Any

import numpy as np
from simuleval.data.segments import Segment
from simuleval.evaluator.instance import INSTANCE_TYPE_DICT, TextOutputInstance

from slt_fairseq.common.errors import exit_on_bad_input


class SignInstance(TextOutputInstance):
    """A step is a frame."""

    def reset(self) -> None:
        super().reset()
        self.source_finished_reading = False
        self._frames: np.ndarray | None = None  # only while they are being sent
        self._count = 0
        self._text = ""

    def send_source(self, segment_size: int = 1) -> Segment:
        if self._frames is None:
            with exit_on_bad_input():
                self._frames = self.source.load()
            self._count = len(self._frames)
            self.start_time = time.time()
        chunk = self._frames[self.step : self.step + segment_size]
        self.step += len(chunk)
        if self.step == self._count:
            self.source_finished_reading = True
            self._frames = None
        return Segment(self.step, chunk, self.source_finished_reading, data_type="sign")

    def receive_prediction(self, prediction: Segment) -> None:
        super().receive_prediction(prediction)
        if not prediction.is_empty:
            self._text += prediction.content

    @property
    def prediction(self) -> str:
        return self._text  # SimulEval's own drops the spaces when it counts characters

    @property
    def source_length(self) -> float:
        return self.step_to_delay(self._count)

    @property
    def source_info(self) -> str:
        return str(self.source.name)

    def step_to_delay(self, step: int) -> float:
        features = self.dataloader.features
        return float(features.time_ms(step) if features.glosses is None else step)

    def step_to_elapsed(self, step: int, current_time: float) -> float:
        if self.dataloader.features.glosses is not None:
            return self.step_to_delay(step)
        return self.step_to_delay(step) + 1000 * (current_time - self.start_time)

    def summarize(self) -> dict[str, Any]:
        # Without the unit, rescoring would count words.
        return {**super().summarize(), "unit": self.latency_unit}


INSTANCE_TYPE_DICT["sign-text"] = SignInstance
# SimulEval records the source type as the target type too, so --score-only asks for this.
INSTANCE_TYPE_DICT["sign-sign"] = SignInstance
