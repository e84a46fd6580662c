"""Whom to follow, and how hard to look."""

from pydantic import Field

from stereoroto.core.base.frozen import Frozen


class ExemplarSettings(Frozen):
    file: str | None = None
    """What `stereoroto exemplar make` wrote. With one, the run follows that performer and nobody else."""
    torsos: int = Field(24, ge=2, le=100)
    limbs: int = Field(400, ge=2, le=10_000)
    """How many candidates of the torso, and of each whole limb, go into the programme."""
    work: int = Field(8000, ge=0, le=10**9)
    """The most simplex iterations in one branch and bound. A frame that needs more is marked doubtful."""
