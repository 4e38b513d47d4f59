"""Following one person through a recording that shows several."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

_FORGOTTEN_AFTER = 50  # frames in which somebody else was not seen


def choose_person(
    places: np.ndarray, prominence: Sequence[float], person: int | None
) -> int | None:
    """Whom to follow, of those at (people, 2): the most prominent, or `person` from the left."""
    if len(places) < (person or 1):
        return None
    if person is None:
        return int(np.argmax(prominence))
    return int(np.argsort(places[:, 0])[person - 1])


def match_people(known: np.ndarray, places: np.ndarray) -> dict[int, int]:
    """Pair the rows of (known people, 2) with those of (people, 2), the nearest pair first."""
    distances = np.linalg.norm(known[:, None] - places[None], axis=-1)
    pairs: dict[int, int] = {}
    for _ in range(min(distances.shape)):
        who, where = np.unravel_index(np.argmin(distances), distances.shape)
        pairs[int(who)] = int(where)
        distances[who] = np.inf
        distances[:, where] = np.inf
    return pairs


def several_people_notice(count: int, person: int | None) -> str:
    followed = "the most prominent one" if person is None else f"person {person} from the left"
    advice = " Choose with --person N, counted from the left." if person is None else ""
    return f"{count} people are in the picture, and only {followed} is followed.{advice}"


def missing_person_notice(person: int) -> str:
    return f"--person {person} is nobody, since no frame shows that many people."


@dataclass
class _Track:
    place: np.ndarray
    unseen: int = 0


class Follower:
    """Picks the same person in each frame, by where everybody was last. It reads no later frame."""

    def __init__(self, person: int | None) -> None:
        self._person = person
        self._tracks: list[_Track] = []  # the followed person comes first
        self._most_people = 0

    def pick(self, places: np.ndarray, prominence: Sequence[float]) -> int | None:
        """Which of the people at (people, 2) is the followed one, if any."""
        self._most_people = max(self._most_people, len(places))
        if not self._tracks:
            chosen = choose_person(places, prominence, self._person)
            if chosen is None:
                return None
            self._tracks.append(_Track(places[chosen]))
        pairs = match_people(np.array([track.place for track in self._tracks]), places)
        for number, track in enumerate(self._tracks):
            track.unseen += 1
            if number in pairs:
                track.place = places[pairs[number]]
                track.unseen = 0
        followed, *others = self._tracks
        remembered = [track for track in others if track.unseen <= _FORGOTTEN_AFTER]
        newcomers = [_Track(place) for n, place in enumerate(places) if n not in pairs.values()]
        self._tracks = [followed, *remembered, *newcomers]
        return pairs.get(0)

    def notices(self) -> list[str]:
        if self._person is not None and self._most_people < self._person:
            return [missing_person_notice(self._person)]
        if self._most_people > 1:
            return [several_people_notice(self._most_people, self._person)]
        return []


def follow_points(
    frames: Iterable[tuple[np.ndarray, Sequence[float]]],
    out: np.ndarray,
    shoulders: tuple[int, int] | None,
    person: int | None,
) -> list[str]:
    """Write one person's points into `out`, (frames, points, dims). Returns notices.

    Each frame is (people, points, dims) with NaN for missing points, and each one's prominence.
    """
    follower = Follower(person)
    for row, (people, prominence) in zip(out, frames):
        present = np.flatnonzero(np.isfinite(people[:, :, :2]).all(axis=2).any(axis=1))
        places = np.array([_place(people[number], shoulders) for number in present])
        chosen = follower.pick(places.reshape(-1, 2), [prominence[number] for number in present])
        row[:] = np.nan if chosen is None else people[present[chosen]]
    return follower.notices()


def _place(points: np.ndarray, shoulders: tuple[int, int] | None) -> np.ndarray:
    """Between the shoulders, which move less than the hands; or else amid all the points."""
    flat = points[:, :2]
    found = np.isfinite(flat).all(axis=1)
    if shoulders is not None and found[list(shoulders)].all():
        return np.asarray(flat[list(shoulders)].mean(axis=0))
    return np.asarray(flat[found].mean(axis=0))
