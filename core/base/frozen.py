"""The base of every setting and record that is stored or fingerprinted."""

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    """An immutable, hashable model. A field that it does not know is an error, so that no misspelling is ignored."""

    # A validator is built when it is first used, and no command uses them all.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Tables(Frozen):
    """Settings in tables, each of a class of its own, so that code finds its table without knowing of the others."""

    def table[T: Frozen](self, kind: type[T]) -> T:
        """Find the table of this class."""
        return next(value for _, value in self if type(value) is kind)
