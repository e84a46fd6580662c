"""The performer's track through a batch of frames. Each frame is solved alone, with no first guess."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stereoroto.core.backends.exemplar.colours import Palette
from stereoroto.core.backends.exemplar.programme import Answer, solve
from stereoroto.core.backends.exemplar.proposal import Proposal
from stereoroto.core.backends.exemplar.seeking import Seeker
from stereoroto.core.backends.exemplar.settings import ExemplarSettings
from stereoroto.core.backends.exemplar.silhouette import shape_prior
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.tracks import Keyframe, Track
from stereoroto.core.models.cardboard import Exemplar

TOLERANCE = 0.03
"""How far above its bound an answer may be. A half limb that lies on nothing costs about 1."""

_PRESENT, _SURE = 0.55, 0.6
"""Of a proposal's likeness. One under the first is believed only in an unbroken run with one above it."""
_BRIDGED = 3
"""For so few frames, a performer who comes back where they went is carried across by the cut, and not taken as gone."""
_QUALITY = 0.85
"""About the IoU of these keyframes."""


@dataclass(frozen=True)
class Match:
    frame: int
    place: np.ndarray
    likeness: float
    keyframe: Keyframe

    def leads_to(self, later: "Match") -> bool:
        """Whether one body could be in both places."""
        sizes = [float(np.linalg.norm(one.place[1] - one.place[0])) for one in (self, later)]
        moved = np.linalg.norm((later.place - self.place).mean(axis=0)) / max(sizes)
        return bool(max(sizes) < 1.7 * min(sizes) and moved < 0.5 + 0.25 * (later.frame - self.frame))


def follow_performer(exemplar: Exemplar, footage: Footage, settings: ExemplarSettings) -> list[Track]:
    """One track, or none if the performer is in none of the frames."""
    seeker, matches = Seeker(exemplar, Palette.of(exemplar), settings), []
    for frame in footage.frames:
        if proposal := seeker.propose(footage, frame):
            key = keyframe(proposal, solve(proposal.problem, work=settings.work, tolerance=TOLERANCE))
            matches += [Match(frame, proposal.place, proposal.likeness, key)] if key.mask.area else []
    return [track] if (track := as_track(matches, footage.frames)) else []


def as_track(matches: Sequence[Match], frames: range) -> Track:
    runs: list[list[Match]] = []
    for match in matches:
        near = (run for run in runs if match.frame - run[-1].frame <= _BRIDGED + 1 and run[-1].leads_to(match))
        if run := next(near, None):
            run.append(match)
        else:
            runs.append([match])
    if not (runs := [run for run in runs if max(match.likeness for match in run) > _PRESENT]):
        return {}
    # Where a short run interrupts a long one, it has gone astray. Where it only follows on elsewhere, it may have.
    keys, spanned = dict[int, Keyframe](), set[int]()
    for run in sorted(runs, key=lambda run: -sum(match.likeness for match in run)):
        has_leapt = not spanned.isdisjoint(range(run[0].frame - _BRIDGED, run[-1].frame + _BRIDGED + 1))
        for match in (match for match in run if match.frame not in spanned):
            keys[match.frame] = replace(match.keyframe, is_doubtful=match.keyframe.is_doubtful or has_leapt)
        spanned.update(range(run[0].frame, run[-1].frame + 1))
    return dict.fromkeys(set(frames) - spanned) | dict(sorted(keys.items()))


def keyframe(proposal: Proposal, answer: Answer) -> Keyframe:
    is_doubtful = not answer.finished or proposal.likeness < _SURE
    return Keyframe(shape_prior(proposal, answer), _QUALITY, proposal.pose(answer.choice), is_doubtful)
