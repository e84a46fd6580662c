"""Whom to follow, and how hard to look."""

from pydantic import Field

from stereoroto.core.frozen import Frozen


class ExemplarSettings(Frozen):
    file: str | None = None
    """What `stereoroto exemplar make` wrote. With one, the run follows that performer and nobody else."""
    torsos: int = Field(6, ge=2, le=100)
    limbs: int = Field(30, ge=2, le=10_000)
    """How many candidates of the torso, and of each whole limb, go into the programme."""
    nodes: int = Field(200, ge=0, le=1_000_000)
    """The work limit of each branch and bound. A frame that reaches it is marked doubtful."""
