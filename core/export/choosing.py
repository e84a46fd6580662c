"""Which of a shot's people an export holds."""

import re

from stereoroto.core.base.errors import InputError
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.store.reading import ShotResult


class Height(Frozen):
    """Some pixels, or a share of the picture's height."""

    pixels: float = 0
    share: float = 0

    @classmethod
    def parse(cls, typed: str | float) -> Height:
        """Read 25%, 0.25, 200 or 200px. Raises InputError."""
        if not (found := re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*(%|px|)", str(typed).strip().lower())):
            raise InputError(f"{typed} is not a height such as 25% of the picture's, or 200px.")
        number, unit = float(found[1]), found[2]
        if unit == "%" and number > 100:
            raise InputError(f"Nobody is {typed} of the picture's height.")
        if unit == "px" or (not unit and number > 1):
            return cls(pixels=number)
        return cls(share=number / 100 if unit else number)


def chosen_people(shot: ShotResult, wanted: tuple[str, ...], least: Height | None, largest: int | None) -> list[int]:
    """List the ids that meet every condition. The `largest` are those with the most pixels, summed over the shot."""
    words = {one.casefold() for one in wanted}
    ids = [person for person, name in shot.names.items() if not words or words & {str(person), name.casefold()}]
    if least:
        pixels = least.pixels + least.share * shot.film.active.height
        ids = [one for one in ids if (shot.track(one)["box"] @ [0, -1, 0, 1]).max(initial=0) >= pixels]
    if largest:
        ids = sorted(sorted(ids, key=lambda one: -int(shot.track(one)["area"].sum()))[:largest])
    return ids
