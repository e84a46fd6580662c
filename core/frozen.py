"""The base of every setting and record that is stored or fingerprinted."""

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    """Immutable and hashable. A field that it does not know is an error, so that a misspelling is never ignored."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)
