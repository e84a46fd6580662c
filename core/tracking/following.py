"""Following one person through a batch of frames, with keyframes where flow alone would lose them."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from stereoroto.core.base.footage import Footage
from stereoroto.core.base.frames import spaced
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.base.tracks import Keyframe, Track
from stereoroto.core.stereo.flow import carry, sources, travel
from stereoroto.core.tracking.limbs import with_limbs
from stereoroto.core.tracking.segmenter import Memory, Outline, Segmenter, View
from stereoroto.core.tracking.settings import TrackSettings

_FEWEST_PIXELS = 30
_POOR, _DOUBTFUL = 0.35, 0.75
"""Of the IoU that the segmenter expects. A poor mask is dropped; a doubtful one is checked against the detector."""
_MARGIN = 0.14
"""Around a person, as a share of their longer side: room for a limb to swing, and context for the network."""
_MASK_MARGIN = 24
"""Around a stored mask, in pixels."""
_CALM = 0.95
"""The IoU between a keyframe and the last one carried onto it, above which the next stop is skipped."""
_SLACK = 150
"""Pixels."""
_LEAP = 3.0
"""Pixels of disparity by which a person as a whole does not move at once."""
_PATIENCE = 24
"""For how many frames a person who has vanished is still looked for."""


@dataclass(frozen=True)
class Observation:
    frame: int
    keyframe: Keyframe
    body: Box
    """Where the whole person is thought to be, hidden parts too."""
    memory: Memory
    nearness: float


class Follower:
    def __init__(self, segmenter: Segmenter, footage: Footage, settings: TrackSettings) -> None:
        self.segmenter, self.footage, self.settings = segmenter, footage, settings
        self.boxes: dict[int, list[Box]] = {}
        """What the detector is sure of, by frame."""

    def outline(self, frame: int, box: Box, others: Sequence[np.ndarray] = ()) -> Outline:
        """A first mask for the person in a box."""
        return self._whole(frame, self.segmenter.prompt(self._view(frame, self._window(box)), box, others=others))

    def adopt(self, frame: int, mask: Patch) -> Outline:
        """A first mask that is already known."""
        return self.segmenter.prompt(self._view(frame, self._window(mask.extent)), mask.extent).redrawn(mask)

    def follow(self, frame: int, first: Outline, stops: Sequence[int] = ()) -> "TrackState":
        """Follow a person both ways in time from their first mask. `stops` are frames that must be keyframes."""
        state = TrackState(self, self.observation(frame, first, first.mask.extent))
        grid = sorted({*spaced(self.footage.frames, self.settings.every), *stops})
        state.walk([stop for stop in grid if stop > frame], stops)
        state.walk([stop for stop in reversed(grid) if stop < frame], stops)
        state.reconsider(first)
        return state

    def look(self, frame: int, body: Box, anchor: Observation, recent: Sequence[Observation]) -> Observation | None:
        """Look for a remembered person in and around a box. `recent` starts with the latest."""
        window, place, last = self._window(body), body.centre, (recent or [anchor])[0]
        if min(window.width, window.height) < 8:
            return None
        for _ in range(2):
            view = self._view(frame, window)
            outline = self.segmenter.recall(view, place, anchor.memory, [one.memory for one in recent])
            if not outline.present or outline.mask.area < _FEWEST_PIXELS:
                return None
            reach = outline.mask.extent.grown(3) & self.footage.box
            if reach & window == reach:
                break
            window = Box.hull([window, self._window(reach)])  # The window cut a limb off.
        if outline.quality < _DOUBTFUL:
            outline = self._refreshed(frame, outline)
        if outline.quality < _POOR:
            return None
        outline = self._whole(frame, self._at_own_depth(frame, outline, last))
        return self.observation(frame, outline, body) if outline.mask.area else None

    def _whole(self, frame: int, outline: Outline) -> Outline:
        nearness = self.footage.nearness(frame, outline.view.window)
        return outline if nearness is None else with_limbs(self.segmenter, outline, nearness)

    def _at_own_depth(self, frame: int, outline: Outline, last: Observation) -> Outline:
        """A mask whose depth has leapt is mostly on someone alike who passes. Keep the part that has not leapt."""
        mask, reach = outline.mask, _LEAP + 0.25 * abs(frame - last.frame)
        leapt = abs(self.footage.nearness_of(frame, mask) - last.nearness) > reach
        if not leapt or (nearness := self.footage.nearness(frame, mask.box)) is None:
            return outline
        own = cv2.morphologyEx((np.abs(nearness - last.nearness) < reach / 2).view(np.uint8), cv2.MORPH_OPEN, None)
        part = Patch(mask.box, np.where(cv2.dilate(own, None), mask.values, np.minimum(mask.values, -4)))
        # With nothing left, it is the whole picture that has leapt, as when the convergence is pulled.
        return outline.redrawn(part) if part.area > 0.15 * last.keyframe.mask.area else outline

    def _refreshed(self, frame: int, faded: Outline) -> Outline:
        """Memory fades as a person turns or is hidden. A box on the same person draws them anew."""
        box = max(self.boxes.get(frame, []), key=faded.mask.extent.iou, default=None)
        if box is None or box.iou(faded.mask.extent) < 0.6:
            return faded
        fresh = self.segmenter.prompt(faded.view, box)
        same = fresh.mask.shared(faded.mask) > 0.7 * faded.mask.area
        return fresh if same and fresh.quality > faded.quality + 0.1 else faded

    def observation(self, frame: int, outline: Outline, expected: Box) -> Observation:
        # The body shrinks slowly towards what is seen, since a person who gets smaller is often just being hidden.
        extent = outline.mask.extent
        body = Box.hull([extent, Box(*((np.array(expected) * 2 + extent) // 3).tolist())])
        keyframe = Keyframe(outline.mask.trimmed(_MASK_MARGIN), float(outline.quality))
        memory = self.segmenter.memorise(outline, body.centre)
        return Observation(frame, keyframe, body, memory, self.footage.nearness_of(frame, keyframe.mask))

    def carried(self, observation: Observation, frame: int, shift: np.ndarray) -> Patch | None:
        """A sighting's mask on another frame, where the person has moved by about `shift`."""
        mask, greys = observation.keyframe.mask, self.footage.greys
        box = mask.box.moved(*shift) & self.footage.box
        return carry(mask, sources(greys[frame], greys[observation.frame], box, -shift)) if box.area else None

    def _view(self, frame: int, window: Box) -> View:
        return self.segmenter.view(self.footage.pictures[frame], window, pixels=self.settings.pixels)

    def _window(self, body: Box) -> Box:
        return body.grown(_MARGIN * max(body.width, body.height) + 8) & self.footage.box


class TrackState:
    """The sightings of one person so far."""

    def __init__(self, follower: Follower, anchor: Observation) -> None:
        self._follower, self._anchor = follower, anchor
        self._observations: dict[int, Observation | None] = {anchor.frame: anchor}
        self._refuted: set[int] = set()
        """The frames that are not to be asked about again."""

    @property
    def track(self) -> Track:
        return {frame: one.keyframe if one else None for frame, one in sorted(self._observations.items())}

    def forget(self, frame: int) -> None:
        """What was seen on this frame was someone else."""
        self._observations[frame] = None
        self._refuted.add(frame)

    def walk(self, frames: Sequence[int], stops: Sequence[int]) -> None:
        follower, greys = self._follower, self._follower.footage.greys
        last, velocity, calm = self._anchor, np.zeros(2), False
        recent: list[Observation] = []
        hidden = False
        for frame in frames:
            if calm and frame not in stops and frame != frames[-1] and follower.settings.every > 1:
                calm = False
                continue
            gap = abs(frame - last.frame)
            if hidden and gap > _PATIENCE:
                return
            shift = velocity * gap
            if not hidden:
                shift = travel(last.keyframe.mask, greys[last.frame], greys[frame], shift)
            body = last.body.moved(*shift).grown(0.01 * gap * last.body.height * hidden)
            self._observations[frame] = observation = follower.look(frame, body, self._anchor, recent)
            if observation:
                expected = follower.carried(last, frame, shift)
                calm = expected is not None and _agreement(expected, observation.keyframe.mask) > _CALM
                # The flow on a sliver of a person is mostly that of whoever hides the rest.
                whole = min(1, last.keyframe.mask.area / self._anchor.keyframe.mask.area * 1.5)
                velocity += whole * (shift / gap - velocity)
                last, recent = observation, [observation, *recent][: follower.settings.memories]
            hidden = observation is None

    def reconsider(self, first: Outline) -> None:
        """Draw the first mask again from its neighbours: memory outlines a person better than a box does."""
        anchor, segmenter = self._anchor, self._follower.segmenter
        others = [
            observation for observation in self._observations.values() if observation and observation is not anchor
        ]
        if nearest := sorted(others, key=lambda observation: abs(observation.frame - anchor.frame))[:2]:
            memories = [observation.memory for observation in nearest]
            outline = segmenter.recall(first.view, anchor.body.centre, memories[0], memories[1:])
            if outline.present and outline.mask.shared(first.mask) > 0.8 * first.mask.area:
                self._observations[anchor.frame] = self._follower.observation(anchor.frame, outline, anchor.body)

    def refine(self, known: Container[int] = ()) -> None:
        """Add keyframes between any two that disagree on what lies halfway, and at entrances and exits.

        The `known` frames, where another pursuit has the same person, are given up.
        """
        gaps = list(pairwise(sorted(self._observations)))
        while gaps:
            start, stop = gaps.pop()
            ends = [observation for observation in (self._observations[start], self._observations[stop]) if observation]
            middle = (start + stop) // 2
            if middle == start and len(ends) == 1:
                gaps += self._ask_again(start + stop - ends[0].frame, ends[0], known)
            if middle == start or middle in known or not ends:
                continue
            shifts = self._shifts(ends, middle)
            if len(ends) == 2 and self._agree(ends, middle, shifts):
                continue
            body = Box.hull(end.body.moved(*shift) for end, shift in zip(ends, shifts, strict=True))
            self._observations[middle] = self._follower.look(middle, body, self._anchor, ends)
            gaps += [(start, middle), (middle, stop)]
        self._observations = {frame: one for frame, one in self._observations.items() if frame not in known}

    def _ask_again(self, frame: int, beside: Observation, known: Container[int]) -> list[tuple[int, int]]:
        """A sliver that was missed from afar is found from the next frame. Returns the gap that this opens."""
        if frame in known or frame in self._refuted:
            return []
        self._refuted.add(frame)
        self._observations[frame] = found = self._follower.look(frame, beside.body, self._anchor, [beside])
        beyond = [other for other in self._observations if (other - frame) * (frame - beside.frame) > 0]
        if not (found and beyond):
            return []
        other = min(beyond, key=lambda other: abs(other - frame))
        return [(min(frame, other), max(frame, other))]

    def _shifts(self, ends: Sequence[Observation], frame: int) -> list[np.ndarray]:
        greys = self._follower.footage.greys
        velocity = (ends[-1].body.centre - ends[0].body.centre) / max(ends[-1].frame - ends[0].frame, 1)
        return [
            travel(end.keyframe.mask, greys[end.frame], greys[frame], velocity * (frame - end.frame)) for end in ends
        ]

    def _agree(self, ends: Sequence[Observation], frame: int, shifts: Sequence[np.ndarray]) -> bool:
        forward, backward = (self._follower.carried(end, frame, shift) for end, shift in zip(ends, shifts, strict=True))
        return bool(forward and backward and _agreement(forward, backward) >= self._follower.settings.agreement)


def _agreement(first: Patch, second: Patch) -> float:
    """IoU, with an allowance for the outline of a small figure, of which one pixel is a large part."""
    shared = first.shared(second)
    return min((shared + _SLACK) / (first.area + second.area - shared + 1), 1) if shared else 0
