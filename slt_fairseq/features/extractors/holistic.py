"""Key points from video, by MediaPipe Holistic."""

import copy
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import ClassVar
from weakref import WeakKeyDictionary

import numpy as np

from slt_fairseq.features.extractor_spec import ExtractorSpec
from slt_fairseq.features.extractors.base import PictureExtractor, Windows, register_extractor
from slt_fairseq.features.extractors.holistic_graphs import LAYOUT, Landmarker, Person
from slt_fairseq.features.extractors.mediapipe_runtime import VERSION
from slt_fairseq.features.images import crop_box, cropped
from slt_fairseq.features.options import ReadOptions
from slt_fairseq.features.people import choose_person, match_people, several_people_notice
from slt_fairseq.features.resampling import resampled
from slt_fairseq.features.sources import PictureSource, Source


@dataclass
class _Opening:
    """The search for a recording's first picture with the signer in it."""

    ticks: int = 0  # searched in vain
    places: np.ndarray | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


@register_extractor("holistic")
class Holistic(PictureExtractor):
    """543 points a picture, in its pixels; depth has the same unit.

    Of several people, the signer is told by where each stood when the signer first appeared. That
    is all that a picture's points depend on, besides the picture.
    """

    defaults: ClassVar[Mapping[str, float]] = {"fps": 10}
    flags = ("crop", "person")
    square_pixels = True

    def __init__(self, spec: ExtractorSpec, reading: ReadOptions) -> None:
        super().__init__(spec, reading)
        self._places: np.ndarray | None = None  # (people, 2); the signer's comes first
        self._openings: WeakKeyDictionary[PictureSource, _Opening] = WeakKeyDictionary()

    def complete(self, example: Source) -> None:
        self.spec = replace(self.spec, identity=f"mediapipe {VERSION}", points=LAYOUT)
        if self.reading.device not in (None, "auto", "cpu"):
            self.notices.add(f"MediaPipe runs on the CPU, not on {self.reading.device}.")
        self.load()

    def load(self) -> None:
        with Landmarker.borrowed():
            pass

    def for_recording(self, source: PictureSource | None, first_tick: int) -> "Holistic":
        extractor = copy.copy(self)
        extractor.notices = set()
        if source is not None and first_tick > 0:
            extractor._places = self._places_before(source, first_tick)
        return extractor

    def prepared(self, picture: np.ndarray) -> np.ndarray:
        return picture

    def encode(self, windows: Windows) -> np.ndarray:
        return np.stack([self._points(picture) for [picture] in windows])

    def _points(self, picture: np.ndarray) -> np.ndarray:
        with Landmarker.borrowed() as landmarker:
            image = landmarker.image(cropped(picture, self.spec.crop))
            signer = self._signer(landmarker.people(image))
            if signer is None:
                return np.full((LAYOUT.points, 3), np.nan, np.float32)
            shares = landmarker.points(image, signer)
        left, top, right, bottom = crop_box(picture, self.spec.crop)
        return shares * (right - left, bottom - top, right - left) + (left, top, 0)

    def _signer(self, people: list[Person]) -> Person | None:
        if len(people) > 1:
            self.notices.add(several_people_notice(len(people), self.reading.person))
        if self._places is None:
            self._places = self._first_places(people)
        if self._places is None or not people:
            return None
        pairs = match_people(self._places, np.array([person.place for person in people]))
        return people[pairs[0]] if 0 in pairs else None

    def _first_places(self, people: list[Person]) -> np.ndarray | None:
        places = np.array([person.place for person in people])
        sizes = [person.size for person in people]
        chosen = choose_person(places, sizes, self.reading.person)
        return None if chosen is None else np.roll(places, -chosen, axis=0)

    def _places_before(self, source: PictureSource, first_tick: int) -> np.ndarray | None:
        """What reading from the start would have learned by this tick."""
        opening = self._openings.setdefault(source, _Opening())
        with opening.lock:
            if opening.places is None and opening.ticks < first_tick:
                self._search(source, opening, first_tick)
            return opening.places if opening.ticks < first_tick else None

    def _search(self, source: PictureSource, opening: _Opening, stop: int) -> None:
        timed = source.pictures(opening.ticks / self.spec.fps, self.square_pixels)
        pictures = resampled(timed, self.spec.fps, opening.ticks)
        for picture in islice(pictures, stop - opening.ticks):
            with Landmarker.borrowed() as landmarker:
                people = landmarker.people(landmarker.image(cropped(picture(), self.spec.crop)))
            opening.places = self._first_places(people)
            if opening.places is not None:
                return
            opening.ticks += 1
