"""The performer's track through a batch of frames. Each is solved with no first guess, and then refitted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from stereoroto.core.backends.exemplar.colours import Palette
from stereoroto.core.backends.exemplar.finding import PerformerFinder
from stereoroto.core.backends.exemplar.programme import Answer, solve
from stereoroto.core.backends.exemplar.proposal import Proposal
from stereoroto.core.backends.exemplar.refitting import Evidence, Refitter
from stereoroto.core.backends.exemplar.settings import ExemplarSettings
from stereoroto.core.backends.exemplar.silhouette import shape_prior
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.tracks import Keyframe, Track, seen
from stereoroto.core.models.cardboard import Exemplar

TOLERANCE = 0.03
"""How far above its bound an answer may be. A half limb that lies on nothing costs about 1."""

_PRESENT, _SURE = 0.55, 0.6
"""The likenesses from which a performer is present, and is not in doubt. A frame under the first is believed only in an
unbroken run with one above it."""
_BRIDGED = 3
"""For so few frames, a performer who comes back where they went is carried across by the cut, and not taken as gone."""
_MISFIT, _LEAP = 0.5, 0.25
"""A frame is in doubt if the refitted body explains its silhouette worse, or lies further from its neighbours'."""
_QUALITY = 0.85
"""About the IoU of these keyframes."""


@dataclass(frozen=True)
class SolvedFrame:
    """The performer as the programme found them in one frame."""

    frame: int
    place: np.ndarray
    likeness: float
    keyframe: Keyframe

    def leads_to(self, later: SolvedFrame) -> bool:
        """Tell whether one body could move from here to a later frame's place."""
        sizes = [float(np.linalg.norm(one.place[1] - one.place[0])) for one in (self, later)]
        moved = np.linalg.norm((later.place - self.place).mean(axis=0)) / max(sizes)
        return bool(max(sizes) < 1.7 * min(sizes) and moved < 0.5 + 0.25 * (later.frame - self.frame))


def follow_performer(exemplar: Exemplar, footage: Footage, settings: ExemplarSettings) -> list[Track]:
    """Find the performer in each frame, and return their one track, or none if they are in no frame."""
    solved_frames, evidence = [], {}
    for frame, proposal in PerformerFinder(exemplar, Palette.of(exemplar), settings).proposals(footage):
        key = keyframe(proposal, solve(proposal.problem, work=settings.work, tolerance=TOLERANCE))
        if key.mask.area:
            solved_frames.append(SolvedFrame(frame, proposal.place, proposal.likeness, key))
            evidence[frame] = Evidence.of(proposal, key.mask)
    track = as_track(solved_frames, footage.frames)
    return [track | refitted(exemplar, seen(track), evidence, footage)] if track else []


def refitted(
    exemplar: Exemplar, keys: Mapping[int, Keyframe], evidence: Mapping[int, Evidence], footage: Footage
) -> dict[int, Keyframe]:
    """Give keyframes the poses that best explain their silhouettes, and doubt those that stay unexplained."""
    refitter, poses = Refitter(exemplar), {frame: key.pose for frame, key in keys.items() if key.pose is not None}
    return {
        frame: replace(
            keys[frame],
            pose=refitter.pose(fit.stance, poses[frame][:, 2]),
            is_doubtful=keys[frame].is_doubtful or fit.misfit > _MISFIT or fit.leap > _LEAP,
        )
        for frame, fit in refitter.refit({frame: evidence[frame] for frame in poses}, poses, footage.greys).items()
    }


def as_track(solved_frames: Sequence[SolvedFrame], frames: range) -> Track:
    """Join solved frames into a track, leaving out those that are faint or have strayed."""
    runs: list[list[SolvedFrame]] = []
    for solved in solved_frames:
        near = (run for run in runs if solved.frame - run[-1].frame <= _BRIDGED + 1 and run[-1].leads_to(solved))
        if run := next(near, None):
            run.append(solved)
        else:
            runs.append([solved])
    if not (runs := [run for run in runs if max(solved.likeness for solved in run) > _PRESENT]):
        return {}
    # Where a short run interrupts a long one, it has gone astray. Where it only follows on elsewhere, it may have.
    keys, spanned = dict[int, Keyframe](), set[int]()
    for run in sorted(runs, key=lambda run: -sum(solved.likeness for solved in run)):
        has_leapt = not spanned.isdisjoint(range(run[0].frame - _BRIDGED, run[-1].frame + _BRIDGED + 1))
        for solved in (solved for solved in run if solved.frame not in spanned):
            keys[solved.frame] = replace(solved.keyframe, is_doubtful=solved.keyframe.is_doubtful or has_leapt)
        spanned.update(range(run[0].frame, run[-1].frame + 1))
    return dict.fromkeys(set(frames) - spanned) | dict(sorted(keys.items()))


def keyframe(proposal: Proposal, answer: Answer) -> Keyframe:
    """Turn the programme's answer into a mask and a pose."""
    is_doubtful = not answer.finished or proposal.likeness < _SURE
    return Keyframe(shape_prior(proposal, answer), _QUALITY, proposal.pose(answer.choice), is_doubtful)
