"""Shots' thumbnails, many to a picture. Prefect's UI lists only 200 of a run's artifacts, and in no order."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

_MOST_SHEETS, _FEWEST_SHOTS, _COLUMNS = 100, 24, 4


class ContactSheets:
    def __init__(self, names: Sequence[str]) -> None:
        size = max(_FEWEST_SHOTS, -(-len(names) // _MOST_SHEETS))
        self._sheets = [names[start : start + size] for start in range(0, len(names), size)]
        self._places = {name: place // size for place, name in enumerate(names)}
        self._thumbnails: dict[str, bytes] = {}
        self._changed: set[int] = set()

    def add(self, name: str, jpeg: bytes) -> None:
        self._thumbnails[name] = jpeg
        self._changed.add(self._places[name])

    def changed(self) -> Iterator[tuple[int, list[str], bytes]]:
        """Draw each sheet that has gained a thumbnail, and give its number, its shots and its JPEG."""
        for place in sorted(self._changed):
            names = [name for name in self._sheets[place] if name in self._thumbnails]
            pictures = [cv2.imdecode(np.frombuffer(self._thumbnails[one], np.uint8), cv2.IMREAD_COLOR) for one in names]
            size = np.max([picture.shape[:2] for picture in pictures], axis=0)
            tiles = [_tile(name, picture, size) for name, picture in zip(names, pictures, strict=True)]
            tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % min(_COLUMNS, len(tiles)))
            sheet = np.vstack([np.hstack(tiles[start : start + _COLUMNS]) for start in range(0, len(tiles), _COLUMNS)])
            yield place + 1, names, cv2.imencode(".jpg", sheet, [cv2.IMWRITE_JPEG_QUALITY, 70])[1].tobytes()
            self._changed.remove(place)


def _tile(name: str, picture: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Put a picture in a black cell of this height and width, over its name. A show's plates differ in shape."""
    spare = size - picture.shape[:2]
    (top, left), (bottom, right) = spare // 2 + 2, spare - spare // 2 + (22, 2)
    tile = cv2.copyMakeBorder(picture, top, bottom, left, right, cv2.BORDER_CONSTANT)
    return cv2.putText(tile, name, (4, len(tile) - 6), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (235,) * 3, 1, cv2.LINE_AA)
