"""The networks that find one person's keypoints in one picture."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import scipy

from stereoroto.core.base.geometry import Box
from stereoroto.core.base.skeleton import MIRRORED
from stereoroto.core.base.torso import FACE, HIPS, SHOULDERS
from stereoroto.core.models.network import Network
from stereoroto.core.models.runtime import Runtime, check_networks, load_networks
from stereoroto.core.models.weights import Weights
from stereoroto.core.pose.subject import Aim, Estimate, KeypointModel, Subject

_COCO_OF_BLAZEPOSE = [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]
_CROP, _TIGHT_CROP = 2.5, 2.2
"""The crop's side, in radii of the circle around the body. The tighter finds wrists better, but on a body that the
frame cuts off it shrinks from frame to frame."""
_HIPS = -0.15, 0.4, 1.0, 2.0
"""How far the hips lie below someone's mask, in its heights: from a medium shot to a big close-up."""
_REACHES = np.array([0.9, 4.0])
"""The least distance from the face to the neck and to the hips, in widths of the face."""
_BULK = 1.6
"""The most that the root of a body's area can be, over the distance from its face to its hips."""
_TORSO = 1.2
"""The least length of an upright torso, in widths of its shoulders."""
_GOOD = 0.75
"""A fit that ends the search, and under which no joint is sure."""
_SETTLING, _SEARCH_EVERY = 3, 12
"""Estimates after which a poor fit is searched for afresh: if it has fallen, and in any case."""


def load_keypoint_model(weights: Weights, runtime: Runtime) -> KeypointModel:
    if tflite := _tflite(weights):
        from stereoroto.core.models.openvino_engine import openvino_network

        # It is small enough for a processor even beside a GPU, and its coordinates need more than bfloat16's 8 bits.
        return BlazePose(openvino_network(tflite, exact=True))
    return HeatMaps(load_networks("pose", weights, runtime)["heat"])


def check_keypoint_model(weights: Weights, runtime: Runtime) -> None:
    if not _tflite(weights):
        check_networks("pose", weights, runtime)


def _tflite(weights: Weights) -> Path | None:
    return next(weights.folder().glob("*.tflite"), None)


class BlazePose:
    """BlazePose, which wants an upright crop centred on the hips, and says where the next such crop should be."""

    wants_mask = True

    def __init__(self, network: Network) -> None:
        self._network = network

    def estimate(self, subject: Subject, last: Estimate | None, *, mirror: bool) -> list[Estimate]:
        # The errors of a mirrored look are its own, so taking turns averages them out along the path at no cost.
        turn = bool(mirror and last and last.age % 2 == 0)
        found = [replace(self._look(subject, last.aim, mirrored=turn), age=last.age + 1)] if last else []
        if not last or _is_lost(found[0], last):
            found = [replace(one, age=0) for one in found]
            for aims in _first_aims(subject):
                found += [self._look(subject, self._look(subject, aim).aim) for aim in aims]
                if max(one.fit for one in found) > _GOOD:
                    break
        return [max(found, key=lambda one: one.fit)]

    def _look(self, subject: Subject, aim: Aim | None, *, mirrored: bool = False) -> Estimate:
        assert aim is not None
        down = -aim.up * (_CROP if subject.cut_off else _TIGHT_CROP) / 256
        axes = np.column_stack([np.array([down[1], -down[0]]) * (-1 if mirrored else 1), down])
        to_frame = np.column_stack([axes, aim.hips - axes @ [128, 128]])
        picture, mask = subject.crop(to_frame, (256, 256))
        outputs = {output.size: output for output in self._network(picture[None] / np.float32(255))}
        marks = outputs[39 * 5].reshape(39, 5)
        places = _sharpened(marks[:, :2], outputs[64 * 64 * 39][0]) @ axes.T + to_frame[:, 2]
        shared = np.count_nonzero(mask & (outputs[256 * 256].reshape(256, 256) > 0))
        area = max(np.count_nonzero(subject.mask) / abs(np.linalg.det(axes)), shared, 1)
        # The body that it draws beyond the picture counts for nothing. Else a whole body drawn on a face fits best.
        extra = (
            np.count_nonzero((outputs[256 * 256].reshape(256, 256) > 0) & subject.in_picture(to_frame, (256, 256)))
            - shared
        )
        fit = float(shared / (area + extra)) * (0.5 + 0.5 * float(outputs[1].item()))
        pose = np.column_stack([places, scipy.special.expit(marks[:, 3])])[_COCO_OF_BLAZEPOSE].astype(np.float32)
        fit *= _proportion(pose, int(np.count_nonzero(subject.mask)))
        if subject.cut_off:
            fit *= _uncramped(pose)
        pose[:, 2] *= min(fit / _GOOD, 1)
        up, longest = places[34] - places[33], max(subject.extent.width, subject.extent.height)
        length = max(float(np.linalg.norm(up)), 1e-3)
        aim = Aim(places[33], (up + 1e-3) * np.clip(length, 0.4 * longest, 3 * longest) / length)
        return Estimate(pose[MIRRORED] if mirrored else pose, fit, aim)


def _is_lost(followed: Estimate, last: Estimate) -> bool:
    """Tell whether to search afresh. The best of many poor tries owes much to luck, so a fall from it says little."""
    has_fallen = followed.fit < last.fit - 0.1 and (last.fit > _GOOD or last.age >= _SETTLING)
    return has_fallen or (followed.fit < _GOOD and last.age >= _SEARCH_EVERY)


def _first_aims(subject: Subject) -> Iterator[list[Aim]]:
    """List crops to try, in groups: upright in each framing that is possible, and then lying or upside down."""
    extent = subject.extent
    size, foot = max(extent.width, extent.height), np.array([extent.centre[0], extent.bottom])
    whole = Aim(extent.centre, np.array([0, -0.52 * size]))
    framed = [
        Aim(foot + np.array([0, drop * extent.height]), np.array([0, -1.05 * (1 + drop) * extent.height]))
        for drop in _HIPS
    ]
    yield from [[whole, *framed]] if subject.cut_off else [[whole], framed[:2]]
    for direction in ((1, 0), (-1, 0), (0, 1)):
        yield [Aim(extent.centre, 0.52 * size * np.array(direction))]


def _proportion(pose: np.ndarray, area: int) -> float:
    """Tell, from 0 to 1, whether a pose could be a body of this area, with shoulders and hips clear of the face."""
    face, neck, hips = (pose[joints, :2].mean(axis=0) for joints in (FACE, SHOULDERS, HIPS))
    head = np.linalg.norm(pose[FACE, None, :2] - pose[FACE, :2], axis=-1).max() + 1e-3
    reaches = np.linalg.norm([neck - face, hips - face], axis=1)
    return float(np.prod(np.minimum([*(reaches / head / _REACHES), _BULK * reaches[1] / np.sqrt(area + 1)], 1)))


def _uncramped(pose: np.ndarray) -> float:
    """Tell, from 0 to 1, whether a torso has its length. The network squeezes one that is cut off into the frame."""
    shoulders, hips = pose[SHOULDERS, :2], pose[HIPS, :2]
    length, width = np.linalg.norm([shoulders.mean(axis=0) - hips.mean(axis=0), shoulders[0] - shoulders[1]], axis=1)
    return float(min(length / (_TORSO * width + 1e-3), 1))


def _sharpened(places: np.ndarray, heat: np.ndarray, *, reach: int = 3) -> np.ndarray:
    """Move each regressed place to the centre of the heat near it if there is a clear peak."""
    near = (places // 4).astype(int)[:, None] + Box(0, 0, 1, 1).grown(reach).grid().reshape(-1, 2).astype(int)
    x, y = near.clip(0, len(heat) - 1).T
    weights = scipy.special.expit(heat[y, x, np.arange(len(places))]).T * ((near >= 0) & (near < len(heat))).all(axis=2)
    centres = 4 * (near * weights[..., None]).sum(axis=1) / (weights.sum(axis=1, keepdims=True) + 1e-9)
    return np.where(weights.max(axis=1, keepdims=True) > 0.2, centres, places)


class HeatMaps:
    """ViTPose: a 3:4 crop around the person's box."""

    wants_mask = True

    def __init__(self, network: Network) -> None:
        self._network = network

    def estimate(self, subject: Subject, last: Estimate | None, *, mirror: bool) -> list[Estimate]:
        found = [self._look(subject, mirrored=False), *([self._look(subject, mirrored=True)] if mirror else [])]
        return [replace(one, fit=float(one.pose[:, 2].mean())) for one in found]

    def _look(self, subject: Subject, *, mirrored: bool) -> Estimate:
        step = 1.25 * max(subject.extent.width / 192, subject.extent.height / 256)
        axes = np.diag([-step if mirrored else step, step])
        to_frame = np.column_stack([axes, subject.extent.centre - 0.5 - axes @ [95.5, 127.5]])
        heat = self._network(subject.crop(to_frame, (192, 256))[0][None])[0][0]
        rows = []
        for one in heat:
            _, peak, _, (x, y) = cv2.minMaxLoc(one)
            near = Box(x - 2, y - 2, x + 3, y + 3) & Box.of(one)
            weights = (one[near.slices] - peak / 2).clip(1e-6).ravel()
            place = np.average(near.grid().reshape(-1, 2), axis=0, weights=weights)
            # ViTPose is trained with the corner pixels of its crop and of its heat map in the same places.
            rows.append([*(axes @ (place * [191, 255] / np.subtract(one.shape[::-1], 1)) + to_frame[:, 2]), peak])
        pose = np.array(rows, np.float32)
        pose[:, 2] = pose[:, 2].clip(0, 1)
        return Estimate(pose[MIRRORED] if mirrored else pose, 0)
