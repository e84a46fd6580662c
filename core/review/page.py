"""The page itself, and the folder that it lies in."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path

import jinja2

from stereoroto.core.base.doubts import DOUBTFUL, MEANINGS
from stereoroto.core.base.errors import InputError
from stereoroto.core.base.files import write_text
from stereoroto.core.base.skeleton import BONES
from stereoroto.core.review.proxies import PROXY_RATE
from stereoroto.core.review.rows import ShotRow, worst_first
from stereoroto.core.store.layout import Store
from stereoroto.core.store.verdicts import LONGEST_NOTE

ASSETS = Path(__file__).with_name("assets")
_MARK = ".stereoroto-review"
_SHOT_FOLDER = re.compile(r"\d{7,}-[0-9a-f]{16}")


def page_text(store: Store, rows: Iterable[ShotRow], *, served: bool, changes: int = 0) -> str:
    """Render the page's HTML. Only a served page can make fixes."""
    facts = {
        "name": store.root.name,
        "stereo": any(len(plate.film.eyes) == 2 for plate in store.root.plates),
        "refused": store.root.refused,
        "proxyRate": PROXY_RATE,
        "doubtful": round(100 * DOUBTFUL),
        "meanings": MEANINGS,
        "bones": BONES,
        "served": served,
        "changes": changes,
        "shots": [row.model_dump() for row in worst_first(rows)],
    }
    template = jinja2.Template(Path(__file__).with_name("index.html.j2").read_text(encoding="utf-8"), autoescape=True)
    return template.render(film=facts, served=served, longest_note=LONGEST_NOTE)


def claim_folder(folder: Path) -> None:
    """Mark a folder as the page's. Raises InputError if it has a page that stereoroto did not write."""
    if not (folder / _MARK).exists() and any((folder / name).exists() for name in ("index.html", "assets")):
        raise InputError(f"{folder} already has a page, which stereoroto did not write; choose another folder.")
    write_text(folder / _MARK, "")


def write_page(store: Store, rows: list[ShotRow], folder: Path) -> Path:
    """Write the page and its assets, remove the pictures of replaced results, and return the page's path."""
    for asset in ASSETS.iterdir():
        write_text(folder / "assets" / asset.name, asset.read_text(encoding="utf-8"))
    write_text(folder / "index.html", page_text(store, rows, served=False))
    current = {row.start: (row.folder, row.footage) for row in rows}
    for old in (folder / "shots").glob("*"):
        if _SHOT_FOLDER.fullmatch(old.name) and old.name not in current.get(
            int(old.name.partition("-")[0]), [old.name]
        ):
            shutil.rmtree(old)
    return folder / "index.html"
