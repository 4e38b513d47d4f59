"""Which of a frame's points the front end reads. A few face points help, and hundreds hurt."""

import re
from dataclasses import dataclass

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.keypoints import PointLayout

MOST_OTHER_POINTS = 32


@dataclass(frozen=True)
class Symmetric:
    """Points on the body's midline, and pairs that a mirror exchanges."""

    middle: tuple[int, ...] = ()
    pairs: tuple[tuple[int, int], ...] = ()

    def __len__(self) -> int:
        return len(self.middle) + 2 * len(self.pairs)

    def among(self, part: tuple[int, ...]) -> "Symmetric":
        """The same points, numbered in the whole frame instead of within `part`."""
        middle = tuple(part[point] for point in self.middle)
        pairs = tuple((part[left], part[right]) for left, right in self.pairs)
        return Symmetric(middle, pairs)

    def in_order(self, mirrored: bool = False) -> list[int]:
        points = list(self.middle)
        for pair in self.pairs:
            points += reversed(pair) if mirrored else pair
        return points


# The nose, then shoulders, elbows and wrists, by the tool and its count of body points.
_COCO_BODY = Symmetric((0,), ((5, 6), (7, 8), (9, 10)))
_OPENPOSE_BODY = Symmetric((0,), ((5, 2), (6, 3), (7, 4)))
_BODIES = {
    ("holistic", 33): Symmetric((0,), ((11, 12), (13, 14), (15, 16))),
    ("openpose", 25): _OPENPOSE_BODY,
    ("openpose", 18): _OPENPOSE_BODY,
    ("wholebody", 23): _COCO_BODY,
}

# The lips, nose and chin, then the mouth's corners, eyelids and brows, by the count of points.
_MESH = Symmetric(
    (0, 13, 14, 17, 1, 152), ((61, 291), (159, 386), (145, 374), (105, 334), (107, 336))
)
_OUTLINE = Symmetric((51, 62, 66, 57, 30, 8), ((48, 54), (37, 44), (41, 46), (19, 24), (21, 22)))
_FACES = {468: _MESH, 478: _MESH, 68: _OUTLINE, 70: _OUTLINE}


@dataclass(frozen=True)
class Selection:
    hands: tuple[tuple[int, ...], ...]  # all of one size
    face: Symmetric
    body: Symmetric  # where the layout is unknown, the points outside the hands

    def in_order(self, mirrored: bool = False) -> list[int]:
        """Hands, face, then body. The hands are read alike, so a mirror need not exchange them."""
        hands = [point for hand in self.hands for point in hand]
        return hands + self.face.in_order(mirrored) + self.body.in_order(mirrored)


def select_points(layout: PointLayout, hand_points: str) -> Selection:
    """hand_points: the setting of that name, which stands in for the layout's own hands."""
    if hand_points == "auto":
        sides = [side for side in ("left_hand", "right_hand") if side in layout.parts]
        hands = tuple(layout.parts[side] for side in sides)
    else:
        hands = parse_hands(hand_points, layout.points)

    face_points = layout.parts.get("face", ())
    face = _FACES.get(len(face_points), Symmetric()).among(face_points)

    body_points = layout.parts.get("body", ())
    known_body = _BODIES.get((layout.name, len(body_points)))
    if known_body is not None:
        return Selection(hands, face, known_body.among(body_points))
    taken = {point for hand in hands for point in hand}
    if face:
        taken.update(face_points)
    others = tuple(point for point in range(layout.points) if point not in taken)
    return Selection(hands, face, Symmetric(others))


def parse_hands(text: str, points: int) -> tuple[tuple[int, ...], ...]:
    """Read --hand-points: "none", or one or two ranges such as "2-22,23-43"."""
    if text == "none":
        return ()
    if re.fullmatch(r"\d{1,6}-\d{1,6}(,\d{1,6}-\d{1,6})?", text):
        ends = [[int(end) for end in span.split("-")] for span in text.split(",")]
        hands = tuple(tuple(range(first, last + 1)) for first, last in ends)
        size = len(hands[0])
        distinct = {point for hand in hands for point in hand if point < points}
        if size >= 3 and len(hands[-1]) == size and len(distinct) == size * len(hands):
            return hands
    raise InputError(
        f"--hand-points must be auto, none, or one or two separate ranges of equal length among "
        f"the points 0 to {points - 1}, such as 2-22,23-43. A hand has at least three points. "
        f"It is {text!r}."
    )
