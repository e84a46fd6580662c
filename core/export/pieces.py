"""An export, cut into pieces that can each be written alone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from stereoroto.core.base.errors import InputError
from stereoroto.core.base.fingerprint import fingerprint
from stereoroto.core.base.frames import batches
from stereoroto.core.base.people import EVERYONE
from stereoroto.core.export.formats import FORMATS
from stereoroto.core.export.nuke import script_file, write_script
from stereoroto.core.export.order import Clip, Order
from stereoroto.core.media.editorial.selection import select_shots
from stereoroto.core.media.editorial.shots import Shot
from stereoroto.core.pipeline.manifests import Receipt, signing
from stereoroto.core.store.layout import Result, Store
from stereoroto.core.store.reading import ShotResult

VERSION = 1
"""Raise it with any change to the code that changes a file."""
_BATCH = 48


@dataclass(frozen=True)
class Piece:
    """It names its results, so a shot that switches to a new one meanwhile is not exported half and half."""

    store: str
    order: Order
    parts: tuple[tuple[Shot, Result, Sequence[int]], ...]
    """With the frames of each."""
    receipt: Receipt
    is_script: bool = False

    @property
    def length(self) -> int:
        return 0 if self.is_script else sum(len(frames) for *_, frames in self.parts)

    @property
    def name(self) -> str:
        (shot, _, frames), (*_, last) = self.parts[0], self.parts[-1]
        return f"{self.order.format} {shot.name} {frames[0]}-{last[-1]}"

    def write(self) -> None:
        store = Store.open(self.store)
        clips = [Clip(self.order, ShotResult(store, shot, result), frames) for shot, result, frames in self.parts]
        with signing(Path(self.order.folder), self.receipt):
            if self.is_script:
                write_script(*clips)
            else:
                FORMATS[self.order.format].write(clips)


def choose_clips(order: Order, shots: Sequence[ShotResult], frames: str | None = None) -> list[Clip]:
    """Those of the shots that have any of the order's people, each cut to `frames`, which is as `--frames`."""
    clips = []
    for shot in shots:
        numbers: Sequence[int] = shot.frames
        if frames is not None:
            singly = [Shot(name="", start=index, stop=index + 1) for index in shot.shot.frames]
            numbers = [shot.film.number(one.start) for one in select_shots(shot.film, singly, frames, None)]
        if FORMATS[order.format].continuous:
            numbers = range(numbers[0], numbers[-1] + 1)
        clips.append(Clip(order, shot, numbers))
    known = {word for clip in clips for person, name in clip.names.items() for word in (str(person), name.casefold())}
    if unknown := [person for person in order.people if person.casefold() not in known]:
        raise InputError(f"Nobody in these shots has the name or id {unknown[0]}.")
    return [clip for clip in clips if clip.names or not order.people]


def cut_up(store: Store, order: Order, clips: Sequence[Clip]) -> list[Piece]:
    """Raises InputError if two files would have one name."""
    pieces = list(_pieces(store, order, clips))
    # The folder may be on a disk that does not tell capitals from small letters, or be copied to one.
    uses = Counter(file.casefold() for piece in pieces for file in piece.receipt.files)
    if twice := next((file for file, count in uses.items() if count > 1), None):
        raise InputError(f"Two shots or people would both be written to {twice}; rename one, or give another --path.")
    return pieces


def _pieces(store: Store, order: Order, clips: Sequence[Clip]) -> Iterator[Piece]:
    format = FORMATS[order.format]
    common = fingerprint(VERSION, order.model_dump(exclude={"folder"}), store.film)

    def piece(parts: Sequence[Clip], files: dict[str, str], *, is_script: bool = False) -> Piece:
        # A frame's file is the same whichever frames are exported with it.
        spans = [] if format.has("frame") else [list(clip.frames) for clip in parts]
        editions = {clip.shot.shot.start: clip.shot.edition for clip in parts}
        made = fingerprint(common, editions, [clip.shot.name for clip in parts], spans)
        receipt = Receipt(
            store=store.location,
            film=store.film.identity,
            format=order.format,
            editions=editions,
            made=made,
            files=files,
        )
        named = tuple((clip.shot.shot, clip.shot.result, clip.frames) for clip in parts)
        return Piece(store.location, order, named, receipt, is_script)

    if not format.has("shot"):
        yield piece(clips, format.files(clips[0]))
        return
    for clip in clips:
        for rows in batches(range(len(clip.frames)), _BATCH if format.has("frame") else len(clip.frames)):
            part = Clip(order, clip.shot, clip.frames[rows.start : rows.stop])
            yield piece([part], format.files(part))
        if format.has_script:
            yield piece([clip], {script_file(clip): EVERYONE}, is_script=True)
