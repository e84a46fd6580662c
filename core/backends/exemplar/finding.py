"""Where in a frame the performer is, if they are in it at all."""

from dataclasses import dataclass, replace

import numpy as np

from stereoroto.core.backends.exemplar.candidates import Matcher
from stereoroto.core.backends.exemplar.colours import Palette, Scene
from stereoroto.core.backends.exemplar.proposal import Proposal
from stereoroto.core.backends.exemplar.settings import ExemplarSettings
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.geometry import Box, Patch
from stereoroto.core.layers.depth import Depth
from stereoroto.core.models.cardboard import Exemplar, corners, filled

_PLACES, _COST_MARGIN = 4, 0.3
"""How many places for the torso are tried with their limbs, and by how much a place may cost more than the best."""
_FEW_CANDIDATES = ExemplarSettings(torsos=4, limbs=2)
_REACH = 2.2
"""How far the body may reach from the hips, in torsos."""
_ABSENT = 0.38
"""A likeness that scenery and other people reach."""


@dataclass(frozen=True)
class PerformerFinder:
    exemplar: Exemplar
    palette: Palette
    settings: ExemplarSettings

    def propose(self, footage: Footage, frame: int) -> Proposal | None:
        """Find candidates around the likeliest place, or return None if the performer is not in this frame."""
        scene = Scene.of(footage.pictures[frame])
        places = Matcher(self.exemplar, self.palette, scene).places(_PLACES)
        sticks = places.sticks[places.costs <= places.costs.min(initial=np.inf) + _COST_MARGIN, 0]
        rough = [Proposal.at(self._focused(scene, stick, footage, frame), stick, _FEW_CANDIDATES) for stick in sticks]
        best = max(rough, key=lambda one: one.merit, default=None)
        return best.with_candidates(self.settings) if best and best.likeness > _ABSENT else None

    def _focused(self, scene: Scene, stick: np.ndarray, footage: Footage, frame: int) -> Matcher:
        """Make a matcher that judges colours, and depth if there is any, against what lies around one torso."""
        size = float(np.linalg.norm(stick[1] - stick[0]))
        window = Box(0, 0, 1, 1).moved(*stick[1]).grown(_REACH * size) & footage.box
        torso, odds = corners(stick, self.exemplar.parts[0].shape, size), None
        if (nearness := footage.nearness(frame, window)) is not None:
            own = filled(nearness.shape, torso - window[:2]) & (scene.chance(self.palette.whole, window) > 0.5)
            if depth := Depth.measure(nearness, Patch(window, np.where(own, 2, -2))):
                # An arm reaches further than the trunk is deep.
                odds = replace(depth, spread=1.5 * depth.spread).odds(depth.middle).clip(max=1)
        return Matcher(self.exemplar, self.palette, scene.focused(window, torso, odds))
