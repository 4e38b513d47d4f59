"""MediaPipe Holistic's models, wired so that a picture's points depend on that picture alone.

The stock graph looks for the body, face and hands where they were in the frame before. Here the
detectors run on every picture, so any part of a recording can be read alone, and in any order.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any, ClassVar

import numpy as np

from slt_fairseq.common.keypoints import PARTS, holistic
from slt_fairseq.features.extractors.mediapipe_runtime import Graph, framework, hushed

LAYOUT = holistic()
_FACE_IN_BODY = range(11)
_HAND_IN_BODY = {"left_hand": (15, 17, 19), "right_hand": (16, 18, 20)}  # wrist, pinky, index
_BETWEEN_THE_SHOULDERS = 2  # among a detection's key points


@dataclass(frozen=True)
class Person:
    place: tuple[float, float]  # as shares of the picture's width and height
    size: float  # of the head, as a share of the picture's width
    detection: Any


class Landmarker:
    """One thread's graphs. `borrowed` gives one that is free."""

    _idle: ClassVar[SimpleQueue["Landmarker"]] = SimpleQueue()
    _has_found_a_body = False  # after which MediaPipe logs nothing more

    def __init__(self) -> None:
        self._mediapipe = framework()
        self._detector = Graph(_detector_config(), ("people",))
        self._landmarks = Graph(_landmarks_config(), PARTS)

    @classmethod
    @contextmanager
    def borrowed(cls) -> Iterator["Landmarker"]:
        try:
            landmarker = cls._idle.get_nowait()
        except Empty:
            landmarker = cls()
        yield landmarker
        cls._idle.put(landmarker)  # not after an error, which may have stopped a graph midway

    def image(self, picture: np.ndarray) -> Any:
        """A packet with a copy of a (height, width, 3) picture."""
        pixels = np.ascontiguousarray(picture)
        rgb = self._mediapipe.ImageFormat.SRGB
        return self._mediapipe.packet_creator.create_image_frame(
            pixels, image_format=rgb, copy=True
        )

    def people(self, image: Any) -> list[Person]:
        found = self._detector(image=image)
        if not found:
            return []
        people = []
        for detection in self._mediapipe.packet_getter.get_proto_list(found["people"]):
            neck = detection.location_data.relative_keypoints[_BETWEEN_THE_SHOULDERS]
            size = detection.location_data.relative_bounding_box.width
            people.append(Person((neck.x, neck.y), size, detection))
        return people

    def points(self, image: Any, person: Person) -> np.ndarray:
        """(543, 3), NaN where not found. x and z are shares of the width, and y of the height."""
        detection = self._mediapipe.packet_creator.create_proto(person.detection)
        with nullcontext() if Landmarker._has_found_a_body else hushed():
            found = self._landmarks(image=image, person=detection)
        Landmarker._has_found_a_body |= "body" in found
        points = np.full((LAYOUT.points, 3), np.nan, np.float32)
        for part, packet in found.items():
            marks = self._mediapipe.packet_getter.get_proto(packet).landmark
            first = LAYOUT.parts[part][0]
            points[first : first + len(marks)] = [(mark.x, mark.y, mark.z) for mark in marks]
        return points


def _detector_config() -> str:
    detector = _node("PoseDetectionCpu", ["IMAGE:image"], "DETECTIONS:people")
    return f'num_threads: 1 input_stream: "image" {detector}'


def _landmarks_config() -> str:
    nodes = [
        _node("ImagePropertiesCalculator", ["IMAGE:image"], "SIZE:size"),
        _node("PoseDetectionToRoi", ["DETECTION:person", "IMAGE_SIZE:size"], "ROI:body_box"),
        _node("PoseLandmarkByRoiCpu", ["IMAGE:image", "ROI:body_box"], "LANDMARKS:body"),
        *_face_nodes(),
        *_hand_nodes("left_hand"),
        *_hand_nodes("right_hand"),
    ]
    return f'num_threads: 1 input_stream: "image" input_stream: "person" {" ".join(nodes)}'


def _face_nodes() -> list[str]:
    """A rough box from the body's points, the face in that, and its 468 points."""
    return [
        _body_points(tuple(_FACE_IN_BODY), "rough_face"),
        _node(
            "FaceLandmarksFromPoseToRecropRoi",
            ["IMAGE_SIZE:size", "FACE_LANDMARKS_FROM_POSE:rough_face"],
            "ROI:rough_box_face",
        ),
        _node(
            "FaceDetectionShortRangeByRoiCpu",
            ["IMAGE:image", "ROI:rough_box_face"],
            "DETECTIONS:faces",
        ),
        _node(
            "FaceDetectionFrontDetectionsToRoi",
            ["IMAGE_SIZE:size", "DETECTIONS:faces"],
            "ROI:box_face",
        ),
        _node("FaceLandmarkCpu", ["IMAGE:image", "ROI:box_face"], "LANDMARKS:face"),
    ]


def _hand_nodes(hand: str) -> list[str]:
    """If the body shows this hand: a rough box from its points, a better one, and 21 points."""
    return [
        _body_points(_HAND_IN_BODY[hand], f"rough_{hand}"),
        _node(
            "HandVisibilityFromHandLandmarksFromPose",
            [f"HAND_LANDMARKS_FROM_POSE:rough_{hand}"],
            f"VISIBILITY:shows_{hand}",
        ),
        _node("GateCalculator", [f"rough_{hand}", f"ALLOW:shows_{hand}"], f"shown_{hand}"),
        _node(
            "HandLandmarksFromPoseToRecropRoi",
            ["IMAGE_SIZE:size", f"HAND_LANDMARKS_FROM_POSE:shown_{hand}"],
            f"ROI:rough_box_{hand}",
        ),
        _node(
            "HandRecropByRoiCpu",
            ["IMAGE:image", f"ROI:rough_box_{hand}"],
            f"HAND_ROI_FROM_RECROP:box_{hand}",
        ),
        _node("HandLandmarkCpu", ["IMAGE:image", f"ROI:box_{hand}"], f"LANDMARKS:{hand}"),
    ]


def _body_points(indices: tuple[int, ...], output: str) -> str:
    ranges = " ".join(f"ranges {{ begin: {index} end: {index + 1} }}" for index in indices)
    options = f"[mediapipe.SplitVectorCalculatorOptions.ext] {{ {ranges} combine_outputs: true }}"
    return _node("SplitNormalizedLandmarkListCalculator", ["body"], output, options)


def _node(calculator: str, inputs: list[str], output: str, options: str = "") -> str:
    fields = [f'calculator: "{calculator}"', f'output_stream: "{output}"']
    fields += [f'input_stream: "{stream}"' for stream in inputs]
    if options:
        fields.append(f"options {{ {options} }}")
    return f"node {{ {' '.join(fields)} }}"
