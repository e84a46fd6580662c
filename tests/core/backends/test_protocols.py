"""What every back end must do. The tests know only the protocols, so a new back end takes one line of `BACK_ENDS`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pytest

from stereoroto.core.backends.choice import choose_methods, pin_models
from stereoroto.core.backends.protocols import NoDetector
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Box, Patch, regions
from stereoroto.core.base.tracks import seen
from stereoroto.core.pipeline.settings import choices, load_settings
from stereoroto.core.stereo.disparity import estimate_disparity
from stereoroto.core.stereo.rig import estimate_rig
from stereoroto.core.tracking.linking import TrackedShot, Traits
from tests.helpers.scenes import twins, twins_exemplar, twins_truth

SIZE = (480, 270)
PICTURE = Box(0, 0, *SIZE)
FRAMES = range(100, 104)
"""They do not start at 0, as most batches do not."""
BATCHES = FIRST, SECOND = FRAMES[:2], FRAMES[2:]


@dataclass(frozen=True)
class BackEnd:
    people: tuple[int, ...]
    """Those of the clip whom it should find."""
    track_settings: dict
    """A change of settings that bears on its tracker."""
    models: str | None = None
    has_exemplar: bool = False


BACK_ENDS = {
    "neural": BackEnd((1, 2), {"track": {"every": 3}}),
    "classic": BackEnd((1, 2), {"parts": {"shape": "universal"}}, models="classic"),
    "exemplar": BackEnd((1,), {"exemplar": {"limbs": 50}}, has_exemplar=True),
}


class Scene:
    """The first frames of the twins, with their truth."""

    def __init__(self):
        left, right = twins(SIZE, len(FRAMES), 1)
        rig, pairs = estimate_rig([(left[0], right[0])]), zip(FRAMES, left, right, strict=True)
        self.pictures = dict(zip(FRAMES, left, strict=True))
        self.stereo = {frame: (rig, estimate_disparity(*pair, rig)) for frame, *pair in pairs}
        self.masks, self.poses = {}, {}
        for frame in FRAMES:
            labels, self.poses[frame] = twins_truth(frame - FRAMES.start, SIZE)
            for person, box in regions(labels).items():
                self.masks.setdefault(person, {})[frame] = Patch(box, labels[box.slices] == person)

    def footage(self, needs, batch):
        """Give a method what it says that it needs of a batch, and no more."""
        frames = [*batch, batch.stop] if needs.next_frame and batch.stop in FRAMES else batch
        stereo = {frame: self.stereo[frame] for frame in frames} if needs.depth else {}
        return Footage({frame: self.pictures[frame].copy() for frame in frames}, stereo)

    def iou(self, person, frame, mask):
        true, own = self.masks[person][frame].over(PICTURE, False), mask.over(PICTURE) > 0
        return (true & own).sum() / (true | own).sum()

    def person_of(self, track):
        frame, keyframe = next(iter(seen(track).items()))
        return max(self.masks, key=lambda person: self.iou(person, frame, keyframe.mask))


class Run:
    """One back end's methods on the scene, each fed with the output of those before it."""

    def __init__(self, back_end, scene, exemplar):
        self.back_end, self.scene = back_end, scene
        chosen = choices("draft", back_end.models, str(exemplar) if back_end.has_exemplar else None)
        self._choices = chosen | {"detect": {"pixels": PICTURE.area}, "track": {"pixels": 200**2}}
        self.setup = self.setup_with({})
        self.methods = choose_methods(self.setup)

    def setup_with(self, changes):
        tables = {name: self._choices.get(name, {}) | table for name, table in changes.items()}
        return pin_models(load_settings(None, self._choices | tables))

    def detect(self, batch, detector=None):
        detector = detector or self.methods.detector
        return detector.detect(self.scene.footage(detector.needs, batch))

    def track(self, batch):
        tracker = self.methods.tracker
        detections = self.detections[batch] if tracker.needs.detections else []
        return tracker.track(self.scene.footage(tracker.needs, batch), detections, self.methods.detector.recognise)

    def estimate(self, batch):
        estimator, people = self.methods.pose, self.back_end.people
        masks = {person: {frame: self.scene.masks[person][frame] for frame in batch} for person in people}
        tracks = {self.scene.person_of(track): track for track in self.tracks[batch]} if estimator.needs.tracks else {}
        return estimator.estimate(self.scene.footage(estimator.needs, batch), masks, tracks)

    @cached_property
    def detections(self):
        return {batch: self.detect(batch) for batch in BATCHES}

    @cached_property
    def tracks(self):
        return {batch: self.track(batch) for batch in BATCHES}

    @cached_property
    def poses(self):
        return self.estimate(FIRST)


@pytest.fixture(scope="module")
def scene():
    return Scene()


@pytest.fixture(scope="module", params=BACK_ENDS)
def run(request, scene, tmp_path_factory):
    return Run(BACK_ENDS[request.param], scene, twins_exemplar(tmp_path_factory.mktemp("exemplar"), SIZE))


def test_every_method_passes_its_own_check(run):
    assert [method.check() for method in vars(run.methods).values()] == [None] * 4


def test_a_detector_boxes_everyone_if_the_tracker_needs_it_to(run, scene):
    frames = scene.footage(run.methods.detector.needs, FIRST).frames
    found = run.detections[FIRST]
    assert [one.frame for one in found] == sorted(one.frame for one in found)
    assert all(one.frame in frames and (one.box & PICTURE).area and 0 <= one.score <= 1 for one in found)
    boxed = {
        person
        for person, masks in scene.masks.items()
        if any((one.box & masks[one.frame].box).area > 0.7 * one.box.area and one.score > 0.8 for one in found)
    }
    assert boxed == (set(run.back_end.people) if run.methods.tracker.needs.detections else set())


def test_a_detector_recognises_a_person_alone(run, scene):
    assert 0.8 < run.methods.detector.recognise(scene.pictures[FRAMES.start], scene.masks[1][FRAMES.start]) <= 1


def test_a_detector_looks_as_often_as_it_is_told(run):
    def frames(every):
        return {one.frame for one in run.detect(FRAMES[:2], run.methods.detector.at_interval(every))}

    assert frames(1) - frames(12) == (set() if isinstance(run.methods.detector, NoDetector) else {101})


@pytest.mark.parametrize("batch", BATCHES, ids=["first", "second"])
def test_a_tracker_draws_each_person_once_and_within_its_frames(run, scene, batch):
    frames, tracks = scene.footage(run.methods.tracker.needs, batch).frames, run.tracks[batch]
    assert sorted(map(scene.person_of, tracks)) == list(run.back_end.people)
    for track in tracks:
        assert set(track) <= set(frames)
        for frame, keyframe in seen(track).items():
            assert keyframe.mask.extent & PICTURE == keyframe.mask.extent and 0 <= keyframe.quality <= 1
            assert scene.iou(scene.person_of(track), frame, keyframe.mask) > 0.6


def test_linking_numbers_people_from_one_and_keeps_them_apart(run, scene):
    tracker = run.methods.tracker

    def footage(batch):
        return scene.footage(tracker.needs, batch)

    def tracks(batch):
        return [(track, Traits.of(track, footage(batch))) for track in run.tracks[batch]]

    links = tracker.link(TrackedShot(BATCHES, tracks, footage))
    tracklets = {(place, k): track for place, batch in enumerate(BATCHES) for k, track in enumerate(run.tracks[batch])}
    assert links.people.keys() == tracklets.keys() and not links.added
    pairs = {(number, scene.person_of(tracklets[tracklet])) for tracklet, number in links.people.items()}
    assert sorted(number for number, _ in pairs) == list(range(1, len(run.back_end.people) + 1))
    assert sorted(person for _, person in pairs) == list(run.back_end.people)


def test_a_trackers_segmenter_draws_the_person_in_a_box(run, scene):
    segmenter, box = run.methods.tracker.segmenter(), scene.masks[1][FRAMES.start].box
    view = segmenter.view(scene.pictures[FRAMES.start], box.grown(30) & PICTURE, pixels=256**2)
    assert scene.iou(1, FRAMES.start, segmenter.prompt(view, box).mask) > 0.6


def test_a_pose_estimator_poses_everyone_within_their_frames(run, scene):
    assert {one.person for one in run.poses} == set(run.back_end.people)
    assert all(one.frame in FIRST and one.pose.shape == (17, 3) and 0 <= one.fit <= 1 for one in run.poses)
    for person in run.back_end.people:
        best = max((one for one in run.poses if one.person == person), key=lambda one: one.fit)
        poses = [best.pose, *(best.pose[order] for order in run.methods.pose.mirrorings)]
        true, height = scene.poses[best.frame][person], scene.masks[person][best.frame].box.height
        assert min(np.median(np.linalg.norm((pose - true)[:, :2], axis=1)) for pose in poses) < 0.08 * height


def test_a_mirroring_exchanges_keypoints_in_pairs(run):
    assert run.methods.pose.mirrorings
    assert all(np.asarray(order)[order].tolist() == list(range(17)) for order in run.methods.pose.mirrorings)


def test_results_repeat_exactly(run):
    def plain(tracks):
        return [{at: (key.mask.box, key.mask.values.tobytes()) for at, key in seen(one).items()} for one in tracks]

    assert run.detect(FIRST) == run.detections[FIRST]
    assert plain(run.track(FIRST)) == plain(run.tracks[FIRST])
    np.testing.assert_equal([tuple(one) for one in run.estimate(FIRST)], [tuple(one) for one in run.poses])


def changed_methods(run, setup):
    """Name the methods whose ingredients differ under another setup."""
    other = vars(choose_methods(setup))
    return {name for name, method in vars(run.methods).items() if method.ingredients() != other[name].ingredients()}


def test_ingredients_change_with_a_methods_settings_and_not_with_others(run):
    assert "tracker" in changed_methods(run, run.setup_with(run.back_end.track_settings))
    assert "pose" in changed_methods(run, run.setup_with({"pose": {"every": 5}}))
    detector = run.methods.detector
    assert (detector.at_interval(5).ingredients() != detector.ingredients()) == run.methods.tracker.needs.detections
    assert not changed_methods(run, run.setup_with({"cut": {"overlap": 1}, "runtime": {"device": "cpu"}}))


def test_ingredients_change_with_a_models_content(run):
    for slot, method in (("detector", "detector"), ("segmenter", "tracker"), ("pose", "pose")):
        if weights := getattr(run.setup, slot):
            retrained = weights.model_copy(update={"digest": "retrained"})
            assert method in changed_methods(run, run.setup.model_copy(update={slot: retrained}))
