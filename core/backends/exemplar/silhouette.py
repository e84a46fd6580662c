"""From the programme's answer to a shape prior for the cut."""

import cv2
import numpy as np
from scipy.special import logit

from stereoroto.core.backends.exemplar.colours import density_of
from stereoroto.core.backends.exemplar.programme import Answer
from stereoroto.core.backends.exemplar.proposal import Proposal
from stereoroto.core.base.geometry import Box, Patch

_CHOSEN, _COVERED, _COLOUR, _AWAY, _ELSEWHERE = 4.5, 3.0, 1.2, 20.0, 5.0
"""The logits for a chosen superpixel, for a card, for colour's log odds, by the torso from a card, and a constant."""
_TIP = 0.36
"""How far a head, a hand or a foot may reach from the middle of its card, in torsos."""


def shape_prior(proposal: Proposal, answer: Answer) -> Patch:
    """Compute the performer's logits from an answer.

    The superpixels and the cards say roughly where the performer is, and each pixel's colour says the rest.
    """
    cover = cv2.GaussianBlur(proposal.cover(answer.choice).values.astype(np.float32), (0, 0), 0.03 * proposal.size)
    chosen = proposal.silhouette(answer.foreground).values
    away = cv2.distanceTransform((cover < 0.5).view(np.uint8), cv2.DIST_L2, 3) / proposal.size
    colour = logit(cv2.blur(proposal.chance, (3, 3)).clip(0.02, 0.98))
    logits = _CHOSEN * chosen + _COVERED * cover + _COLOUR * colour - _AWAY * away - _ELSEWHERE
    frame = Box.of(proposal.matcher.scene.picture)
    box = proposal.window.grown(_TIP * proposal.size) & frame
    prior = Patch(box, Patch(proposal.window, logits.clip(Patch.OUTSIDE, -Patch.OUTSIDE).astype(np.float32)).over(box))
    for part, one in enumerate(answer.choice):
        card = -1 if part else 0
        _add_tip(
            prior,
            proposal,
            proposal.cards(part, one)[card].mean(axis=0),
            proposal.matcher.palette.cards[2 * part][card],
        )
    return prior.trimmed(24)


def _add_tip(prior: Patch, proposal: Proposal, middle: np.ndarray, colours: np.ndarray) -> None:
    """Add a head, a hand or a foot to the prior, judging its colours against what lies just around it.

    Otherwise black shoes are lost if black is common anywhere in the window.
    """
    box = Box(0, 0, 1, 1).moved(*middle).grown(1.7 * _TIP * proposal.size) & prior.box
    logits, cells = prior.values[box.within(prior.box).slices], proposal.matcher.scene.cells[box.slices]
    reach = np.linalg.norm(box.grid() - middle, axis=2) / (_TIP * proposal.size)
    if (around := (reach > 1) & (logits < 0)).any():
        odds = cv2.blur(np.log((colours[cells] + 1e-5) / (density_of(cells[around])[cells] + 1e-4)), (3, 3))
        np.maximum(logits, 1.5 * odds.clip(-4, 4) - 1.5 - 4 * reach**4, out=logits)
