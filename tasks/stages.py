"""Each stage: open, call the core, write."""

from collections.abc import Callable
from functools import partial

import numpy as np

from stereoroto.core.deliver.doubts import find_doubts
from stereoroto.core.exemplar.following import follow_performer
from stereoroto.core.fixes.painting import with_painting
from stereoroto.core.footage import Footage
from stereoroto.core.geometry import Box, Patch, regions
from stereoroto.core.layers.labelling import label_window, needed_frames
from stereoroto.core.layers.matte import soften
from stereoroto.core.media.film import Film
from stereoroto.core.media.plates import read_plates
from stereoroto.core.parts.tracking import PartsTracker
from stereoroto.core.people.detector import detect, spaced
from stereoroto.core.people.following import Follower
from stereoroto.core.people.linking import Linker, Traits
from stereoroto.core.people.posing import estimate_poses, steady_poses
from stereoroto.core.people.tracking import track_people
from stereoroto.core.stereo.disparity import estimate_disparity
from stereoroto.core.stereo.rig import estimate_rig
from stereoroto.core.store import tables
from stereoroto.core.store.fixes import read_picture
from stereoroto.core.store.output import Draft
from stereoroto.core.store.recipe import Stage
from stereoroto.tasks.corrections import correct, paintings, roll_call
from stereoroto.tasks.work import Bench, classic_models

_RIG_SAMPLES = 4


def disparity(bench: Bench, batch: range, draft: Draft) -> None:
    if len(bench.film.eyes) == 1:
        return
    right, left = bench.pictures(batch, 1), bench.pictures(batch)
    samples = spaced(batch, max(len(batch) // _RIG_SAMPLES, 1))
    if rig := estimate_rig([(left[frame], right[frame]) for frame in samples]):
        draft.notes["rig"] = rig.model_dump()
        for frame in batch:
            found = estimate_disparity(left[frame], right[frame], rig)
            draft.put("disparity", frame, found.steps)
            draft.put("match", frame, found.match)


def detections(bench: Bench, batch: range, draft: Draft) -> None:
    weights, settings = bench.recipe.detector, bench.recipe.detect_settings
    frames, found = bench.clipped(batch.start, batch.stop + 1), []
    if weights and weights.is_classic:
        classic, footage = classic_models(weights), bench.tracked_footage(batch)
        found = [classic.detect(footage.sight(frame), frame) for frame in spaced(frames, settings.every)]
    elif weights:
        network, pictures = bench.detector(weights), bench.pictures(frames)
        found = [detect(network, pictures[frame], frame, settings) for frame in spaced(frames, settings.every)]
    draft.tabulate(tables.pack_detections([one for people in found for one in people]))


def tracks(bench: Bench, batch: range, draft: Draft) -> None:
    recipe, settings = bench.recipe, bench.settings
    detected = tables.unpack_detections(bench.outputs["detect"].table(batch))
    if recipe.exemplar:
        footage = bench.footage(batch, batch)
        found = follow_performer(recipe.exemplar, footage, settings.exemplar)
    elif recipe.segmenter.is_classic:
        footage, masks = bench.tracked_footage(batch), classic_models(recipe.segmenter).masks
        found = PartsTracker(footage, bench.estimator(), masks, settings).track(detected)
    else:
        follower = bench.follower(batch)
        footage, found = follower.footage, track_people(follower, detected)
    traits = [Traits.of(track, footage) for track in found]
    draft.tabulate(tables.pack_tracks(dict(enumerate(found))) | tables.pack_traits(traits))


def link(bench: Bench) -> None:
    """It needs the whole shot, but is written batch by batch, so that each cut reads only its own part."""
    tracked, linked = bench.outputs["track"], bench.outputs["link"]

    def follower(batch: range) -> Follower:
        bench.forget_pictures()
        return bench.follower(batch)

    pieces = partial(tables.read_pieces, tracked)
    linker = Linker(tracked.batches, pieces, None if bench.recipe.segmenter.is_classic else follower)
    # An exemplar is one person, however long they are gone.
    people = {(place, 0): 1 for place in range(len(tracked.batches))} if bench.recipe.exemplar else None
    for place, batch in enumerate(linked.batches):
        with linked.writing(batch) as draft:
            people = linker.link() if people is None else people
            draft.notes["people"] = [person for piece, person in sorted(people.items()) if piece[0] == place]
            added = {number: track for (own, number), track in linker.added.items() if own == place}
            draft.tabulate(tables.pack_tracks(added))


def cut(bench: Bench, batch: range, draft: Draft) -> None:
    settings = bench.settings.cut
    window = bench.clipped(batch.start - settings.overlap, batch.stop + settings.overlap)
    people = tables.read_cast(bench.outputs, window)
    constraints = tables.read_constraints(bench.outputs["correct"], window)
    if not people and not constraints:
        draft.tabulate(tables.pack_figures([]) | {"area": np.empty((0, len(bench.film.eyes)), np.int32)})
        for frame in batch:
            nobody = np.zeros((len(bench.film.eyes), *bench.film.working_size[::-1]), np.uint16)
            draft.put("labels", frame, nobody, ("eye", "y", "x"))
        return
    pictures = bench.pictures(window, 1) if len(bench.film.eyes) == 2 else {}
    left = bench.footage(needed_frames(people, window), window)
    right = {
        frame: left.stereo[frame][0].exposed(one) if frame in left.stereo else one for frame, one in pictures.items()
    }
    labelling = label_window(people, window, left, Footage(right) if right else None, settings, constraints)
    for frame in batch:
        draft.put("labels", frame, np.stack([eye[frame] for eye in labelling.labels]), ("eye", "y", "x"))
    figures = [figure for figure in labelling.figures if figure.frame in batch]
    areas = [[np.count_nonzero(eye[one.frame] == one.person) for eye in labelling.labels] for one in figures]
    draft.tabulate(tables.pack_figures(figures) | {"area": np.array(areas, np.int32).reshape(-1, len(bench.film.eyes))})


def poses(bench: Bench, batch: range, draft: Draft) -> None:
    masks: dict[int, dict[int, Patch]] = {}
    for frame, labels in zip(batch, _labels(bench, batch), strict=True):
        for person, box in regions(labels[0]).items():
            masks.setdefault(person, {})[frame] = Patch(box, labels[0][box.slices] == person)
    recipe = bench.recipe
    footage = bench.footage(batch, batch if recipe.pose.is_classic else range(0)) if masks else Footage({})
    # A network does better on the cut's masks than it did for the tracker. The other models would only say the same.
    is_posed = recipe.exemplar or (recipe.segmenter.is_classic and recipe.pose.is_classic)
    posed = tables.read_cast(bench.outputs, batch) if is_posed else {}
    draft.tabulate(estimate_poses(bench.estimator, footage, masks, posed, bench.settings.pose))


def mattes(bench: Bench, batch: range, draft: Draft) -> None:
    film, labels, painted = bench.film, _labels(bench, batch), paintings(bench, batch)
    bench.forget_pictures()
    for k, (frame, plates) in enumerate(zip(batch, read_plates(film, batch), strict=True)):
        neighbours = labels[[other for other in (k - 1, k + 1) if 0 <= other < len(batch)]]
        eyes = [
            soften(labels[k, eye], list(neighbours[:, eye]), plate, _active(film), bench.settings.matte)
            for eye, plate in enumerate(plates)
        ]
        for _, eye, person, key in (one for one in painted if one[0] == frame):
            eyes[eye] = with_painting(eyes[eye], person, read_picture(bench.store, key))
        for name in ("owner", "other", "share"):
            draft.put(name, frame, np.stack([getattr(matte, name) for matte in eyes]), ("eye", "y", "x"))


def people(bench: Bench) -> None:
    """The shot's table of people, with steady poses, in the source's pixels."""
    film, output = bench.film, bench.outputs["people"]
    figures, opinions = (tables.joined(map(bench.outputs[stage].table, output.batches)) for stage in ("cut", "pose"))
    keypoints = np.zeros((len(figures["frame"]), 17, 3), np.float32)
    for person in np.unique(opinions["person"]):
        rows, own = figures["person"] == person, opinions["person"] == person
        known = (opinions[column][own] for column in ("frame", "keypoints", "fit"))
        keypoints[rows] = steady_poses(figures["frame"][rows], *known, by_pairs=bool(bench.recipe.exemplar))
    zoom = np.array([film.active.width, film.active.height]) / film.working_size
    corner = np.array([film.active.x, film.active.y])
    keypoints[..., :2] = (keypoints[..., :2] + 0.5) * zoom - 0.5 + corner
    table = figures | {
        "keypoints": keypoints,
        "box": np.rint(figures["box"] * np.tile(zoom, 2) + np.tile(corner, 2)).astype(np.int32),
        "nearness": (figures["nearness"] * zoom[0]).astype(np.float32),
        "area": np.rint(figures["area"] * zoom.prod()).astype(np.int32),
    }
    for frame, eye, person, _ in (one for batch in output.batches for one in paintings(bench, batch)):
        table["confidence"][(table["frame"] == frame) & (table["person"] == person) & (eye == 0)] = 1
    doubts = [doubt.model_dump() for doubt in find_doubts(table, output.frames, _active(film))]
    notes = roll_call(bench, np.unique(table["person"]).tolist()) | {"doubts": doubts}
    for batch in output.batches:
        with output.writing(batch) as draft:
            draft.notes |= notes if batch == output.batches[0] else {}
            rows = (table["frame"] >= batch.start) & (table["frame"] < batch.stop)
            draft.tabulate({name: column[rows] for name, column in table.items()})


def _active(film: Film) -> Box:
    return Box(0, 0, film.active.width, film.active.height).moved(film.active.x, film.active.y)


def _labels(bench: Bench, batch: range) -> np.ndarray:
    start = batch.start - bench.job.shot.start
    return np.asarray(bench.outputs["cut"].volume("labels")[start : start + len(batch)])


BY_BATCH: dict[Stage, Callable[[Bench, range, Draft], None]] = {
    "disparity": disparity,
    "detect": detections,
    "track": tracks,
    "cut": cut,
    "pose": poses,
    "matte": mattes,
}
BY_SHOT: dict[Stage, Callable[[Bench], None]] = {"link": link, "correct": correct, "people": people}
