"""Reading a store of format 1 as one of format 2.

It becomes one plate, whose scan is named for the film's old identity. Its outputs, records and fixes stay where they
are, with the fingerprints that they have, so the migration is one write of the root.
"""

import re
from collections.abc import Sequence
from typing import Any

from stereoroto.core.media.editorial.shots import FIND, KEPT
from stereoroto.core.store.catalogue import Basis, Former, Plate, Root, StoredShot

KEY = "format-1"
"""Of its recipe, and of the choices that are read from that."""
_FOLDER = re.compile(r"(\d{7})-(\d{7})")


def upgraded_root(old: dict[str, Any], folders: Sequence[str], *, has_changes: bool) -> Root:
    """Convert a root. `folders` are those under `shots/`, and `has_changes` tells whether shots were ever found."""
    film, scan = old["film"], old["recipe"]["footage"]
    digests = tuple(source.pop("digest") for reel in film["reels"] for source in reel["sources"])
    names = {f"{shot['start']:07}-{shot['stop']:07}": shot["name"] for shot in old["shots"]}
    were_found = has_changes and all(re.fullmatch(r"sh\d+", name) for name in names.values())

    def shot(folder: str) -> StoredShot:
        basis = basis_of(folder, scan)
        name = names.get(folder, f"frames {basis.start}-{basis.stop - 1}")
        return StoredShot(
            name=name,
            start=basis.start,
            stop=basis.stop,
            id=folder,
            plate="",
            scan=scan,
            basis=basis,
            choices=KEY,
            recipe=KEY,
        )

    return Root(
        format=1,
        name=film["name"],
        identity=scan,
        plates=(Plate(name="", film=film, scan=scan, choices=KEY, cuts=FIND if were_found or not names else KEPT),),
        shots=tuple(map(shot, names)),
        retired=tuple(shot(folder) for folder in folders if _FOLDER.fullmatch(folder) and folder not in names),
        recipes={KEY: old["recipe"]},
        usual=KEY,
        former=Former(scan=scan, digests=digests),
    )


def upgraded_record(record: dict[str, Any], folder: str, former: Former | None) -> dict[str, Any]:
    """Give each result that has no basis the one that its folder's name stands for."""
    if former and _FOLDER.fullmatch(folder):
        for result in filter(None, (record.get("current"), *record.get("earlier", ()))):
            result.setdefault("basis", basis_of(folder, former.scan))
    return record


def basis_of(folder: str, scan: str) -> Basis:
    start, stop = map(int, folder.split("-"))
    return Basis(scan=scan, start=start, stop=stop, pictures=scan, home=folder)
