"""The key point front end, on a generated signer whose hands move about."""

import numpy as np
import pytest
import torch

from slt_fairseq import InputError
from slt_fairseq.common import keypoints
from slt_fairseq.common.keypoints import PointLayout
from slt_fairseq.nn.points.augmentation import augment, mirror
from slt_fairseq.nn.points.discovery import find_hands
from slt_fairseq.nn.points.geometry import Geometry
from support import networks

KNOWN = [keypoints.holistic(), keypoints.openpose(), keypoints.wholebody()]


def signing(layout, frames=60, seed=0):
    """(frames, points, dims) in pixels. Each part wanders as a whole, and each point jitters."""
    random = np.random.default_rng(seed)
    points = random.normal(300, 60, (1, layout.points, layout.dims)).repeat(frames, 0)
    points += random.normal(0, 0.5, points.shape)
    for part, speed in (("left_hand", 8), ("right_hand", 12), ("face", 2)):
        chosen = list(layout.parts[part])
        path = random.normal(0, speed, (frames, 1, layout.dims)).cumsum(0)
        points[:, chosen] = 240 + 0.2 * points[:, chosen] + path
    return points.astype(np.float32)


def fitted(layout, points, hand_points="auto", **others):
    geometry = Geometry(layout, 40.0, hand_points, **others).eval()
    frames = points.reshape(len(points), -1)
    geometry.choose_points(frames)
    geometry.fit(frames)
    return geometry


def as_frames(points):
    return torch.from_numpy(points).flatten(1), networks.layout(len(points))


@pytest.mark.parametrize("layout", KNOWN, ids=str)
def test_measures_do_not_depend_on_where_the_signer_stands_or_how_near(layout):
    points = signing(layout)
    geometry = fitted(layout, points)
    measures = geometry(*as_frames(points)).flat()
    elsewhere = geometry(*as_frames(2.5 * points - 170)).flat()
    torch.testing.assert_close(measures, elsewhere, atol=1e-3, rtol=0)
    assert len(geometry.chosen) == 2 * 21 + 16 + 7


def test_a_hand_is_measured_in_its_own_frame_and_from_the_other():
    layout = PointLayout("unknown", 8, 2)
    geometry = Geometry(layout, 100.0, "0-3,4-7")
    square = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]], np.float32) / 2**0.5
    hands = np.concatenate([0.15 * square, 0.3 * square + [0, 0.9]], dtype=np.float32)
    upper, lower = geometry(*as_frames(hands[None])).hands[0]
    for measures, size, offset in ((upper, 0, 0.75), (lower, np.log(2), -0.75)):
        assert measures[:3].tolist() == pytest.approx([1, size, np.log(0.95)], abs=0.01)
        assert measures[9:17].tolist() == pytest.approx(square.T.ravel(), abs=0.01)
        assert measures[-2:].tolist() == pytest.approx([0, offset], abs=1e-5)


def test_a_missing_hand_is_marked_and_changes_nothing_about_the_rest():
    layout = keypoints.holistic()
    points = signing(layout)
    geometry = fitted(layout, points)
    whole = geometry(*as_frames(points))
    points[:, layout.parts["left_hand"]] = np.nan
    one_handed = geometry(*as_frames(points))
    assert not one_handed.hands[:, 0].any()
    assert one_handed.hands[:, 1, 0].all()
    assert one_handed.hands[:, 1, 3:102].equal(whole.hands[:, 1, 3:102])  # its shape
    assert one_handed.rest.equal(whole.rest)


def test_a_frame_without_shoulders_is_measured_from_their_usual_place():
    layout = keypoints.wholebody()
    points = signing(layout)
    geometry = fitted(layout, points)
    whole = geometry.normalise(as_frames(points)[0])
    points[:, layout.shoulders[0]] = np.nan
    without = geometry.normalise(as_frames(points)[0])
    torch.testing.assert_close(without[:, :42], whole[:, :42], atol=0.1, rtol=0.1)


def test_an_origin_takes_the_place_of_the_centre():
    points = np.array([[[4, 5], [1, 1]], [[9, 9], [7, 5]]], np.float32)
    geometry = Geometry(PointLayout("unknown", 2, 2), 100.0, "none", origin=range(2, 4))
    assert geometry.normalise(as_frames(points)[0])[:, 0].T.tolist() == [[3, 4], [2, 4]]


def test_a_tracker_that_confuses_the_hands_changes_nothing():
    layout = keypoints.wholebody()
    front_end = networks.translator(points=layout, conv_steps=3).network.encoder.frames
    points = signing(layout)
    confused = points.copy()
    left = list(layout.parts["left_hand"])
    right = list(layout.parts["right_hand"])
    confused[::3, left + right] = points[::3, right + left]
    torch.testing.assert_close(front_end(*as_frames(confused))[0], front_end(*as_frames(points))[0])


@pytest.mark.parametrize("layout", KNOWN, ids=str)
def test_a_mirror_leaves_each_shoulder_on_its_side(layout):
    points = signing(layout)
    points[:, layout.shoulders[1], 1:] = points[:, layout.shoulders[0], 1:]
    geometry = fitted(layout, points)
    normalised = geometry.normalise(as_frames(points)[0])
    mirrored = mirror(normalised, geometry)
    shoulders = [geometry.chosen.tolist().index(point) for point in layout.shoulders]
    torch.testing.assert_close(mirrored[:, shoulders], normalised[:, shoulders])
    assert mirrored[0, :42].equal(-normalised[0, :42])
    assert mirror(mirrored, geometry).equal(normalised)


def test_augmentation_holds_for_a_clip_follows_the_seed_and_fades_with_its_strength():
    layout = keypoints.holistic()
    still = signing(layout, frames=1).repeat(6, 0)
    geometry = fitted(layout, still)
    points = geometry.normalise(as_frames(still)[0]).float()

    def varied(seed, strength=1.0):
        torch.manual_seed(seed)
        return augment(points, networks.layout(3, 3), geometry, strength)

    face = varied(1)[:, 42:58]
    assert face[..., 0].equal(face[..., 2])
    assert not torch.allclose(face[..., 2], face[..., 3], atol=0.01)
    torch.testing.assert_close(varied(1), varied(1), equal_nan=True)
    torch.testing.assert_close(varied(1, strength=1e-6), points, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("order", "hands"),
    [
        (["body", "face", "left_hand", "right_hand"], "501-521,522-542"),
        (["face", "left_hand", "body", "right_hand"], "468-488,522-542"),
        (["right_hand", "body"], "0-20"),
        (["body", "face"], "none"),
    ],
)
def test_hands_are_found_among_unknown_points(order, hands):
    layout = keypoints.holistic(dims=2)
    chosen = [point for part in order for point in layout.parts[part]]
    clips = [signing(layout, seed=seed)[:, chosen] for seed in range(3)]
    clips[0][10:30, :100] = np.nan
    assert find_hands(clips, 40.0) == hands


def test_too_many_unknown_points_are_thinned_out_and_a_mesh_does_not_crowd_out_the_body():
    points = signing(keypoints.holistic())
    geometry = fitted(PointLayout("unknown", 543, 3), points, "501-521,522-542")
    others = geometry.chosen[42:]
    assert len(set(others.tolist())) == 32
    assert (others < 33).sum() > 20


@pytest.mark.parametrize("hands", ["1-5,3-7", "0-4,5-8", "5-10", "4-2", "0-1", "left", "0-3,"])
def test_hands_that_make_no_sense_are_refused(hands):
    with pytest.raises(InputError, match="--hand-points must be"):
        networks.translator(points=PointLayout("unknown", 10, 2), hand_points=hands)


@pytest.mark.parametrize(("value", "message"), [(np.nan, "no key points"), (0, "in one place")])
def test_training_frames_that_show_nothing_are_refused(value, message):
    with pytest.raises(InputError, match=message):
        fitted(keypoints.wholebody(), np.full((5, 133, 2), value, np.float32))
