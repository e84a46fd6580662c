"""Time the served page's fixes beside those of another checkout, through the requests that each page makes.

    python -m benchmarks.fixes OTHER_CHECKOUT CLIP

Each runs the clip into a store of its own and serves it. The other's fixes are timed until their result can be shown,
and so are our relabellings; our click is timed until its mask is back. Each is made once before it is timed.
"""

import argparse
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import httpx
import numpy as np

from benchmarks.checkouts import Checkout
from benchmarks.harness import print_table
from stereoroto.core.media.clip_folder import Clip


class Page:
    """What a page asks of its server about the first shot."""

    def __init__(self, url: str) -> None:
        self._web = httpx.Client(base_url=f"{url}api/0", headers={"Origin": url.rsplit("/", 2)[0]}, timeout=600)

    def row(self) -> dict[str, Any]:
        news = self._web.get("news/0")
        return news.json()["rows"][0] if news.is_success else self._web.get(str(self._web.base_url)[:-1]).json()

    def seconds(self, route: str, **request: Any) -> float:
        request["folder"], started = self.row()["folder"], time.monotonic()
        answer = self._web.post(route, json=request)
        assert answer.is_success, answer.text
        while route == "fixes" and ((row := self.row())["busy"] or row["folder"] == request["folder"]):
            time.sleep(0.05)
        return time.monotonic() - started


@contextmanager
def served(checkout: Checkout, clip: Clip, store: Path) -> Iterator[Page]:
    checkout.run("run", *clip.footage(), "-o", store, "--workers", 1)
    with checkout.start("review", store, "--serve", "--workers", 1, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield Page(next(found[0] for line in server.stdout or () if (found := re.search(r"http://\S+/", line))))
        finally:
            server.terminate()


def times(page: Page, clip: Clip, click: str) -> dict[str, float]:
    def head(frame: int) -> dict[str, Any]:
        return {"frame": frame, "inside": [np.array(clip.people[frame, 1]["keypoints"])[0, :2].tolist()]}

    page.seconds("fixes", kind="name", person=1, name="Anna", frame=0)
    page.seconds("proposals", kind="add", **head(2))
    people = {"person": 1, "other": 2}
    figures = {"swap": median(page.seconds("fixes", kind="swap", frame=frame, **people) for frame in (8, 40))}
    figures["name"] = page.seconds("fixes", kind="name", person=2, name="Ben", frame=0)
    figures["drop"] = page.seconds("fixes", kind="drop", person=1, frame=0)
    return figures | {"click": page.seconds(click, kind="add", **head(10))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("other", type=Path)
    parser.add_argument("clip", type=Path)
    asked = parser.parse_args()
    clip, rows = Clip(asked.clip.resolve()), {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, folder, click in (("other", asked.other, "fixes"), ("ours", Path(__file__).parents[1], "proposals")):
            with served(Checkout(folder, Path(scratch, f"{name}-code")), clip, Path(scratch, name)) as page:
                rows[name] = times(page, clip, click)
    print_table({**rows, "times as fast": {fix: rows["other"][fix] / own for fix, own in rows["ours"].items()}})


if __name__ == "__main__":
    main()
