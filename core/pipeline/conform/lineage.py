"""Finding a plate's shots in earlier scans."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from stereoroto.core.base.frames import runs
from stereoroto.core.media.editorial.shots import Shot
from stereoroto.core.media.matching import Overlap, Reference
from stereoroto.core.store.catalogue import Match, Plate


def overlaps_of(
    shots: Sequence[Shot], plate: Plate, scan: Reference, other: Plate, theirs: Reference, starts: Mapping[str, int]
) -> Iterator[tuple[Shot, Overlap]]:
    """Find each shot of a plate in another's scan. `starts` tells where shots of the same names lie there.

    A frame there is claimed once, by whichever shot is most like it. So the same set-up at another moment, as in a
    dialogue, is not taken for it.
    """
    found, claimed = [], np.zeros(len(theirs.frames), bool)
    for shot in shots:
        by_number = plate.film.number(shot.start) - other.film.number(0)
        hints = [starts[shot.name], by_number] if shot.name in starts else [by_number]
        found += [(shot, one) for one in theirs.overlaps(Reference(scan.frames[shot.start : shot.stop]), hints)]
    for shot, one in sorted(found, key=lambda pair: (not pair[1].is_exact, pair[1].distance)):
        there = np.flatnonzero(one.matched) + one.offset
        if not one.is_exact:
            one.matched[there[claimed[there]] - one.offset] = False
        claimed[there] = True
        if one.matched.any():
            yield shot, one


def as_match(shot: Shot, scan: str, overlap: Overlap) -> Match:
    frames = np.flatnonzero(overlap.matched) + shot.start
    spans = tuple((int(frames[run][0]), int(frames[run][-1]) + 1) for run in runs(frames))
    return Match(scan=scan, shift=overlap.offset - shot.start, runs=spans, is_exact=overlap.is_exact)


def followed(found: Iterable[tuple[Shot, Overlap]], frame_count: int) -> list[Shot]:
    """Cut a new edit as an old one was, given where each old shot lies in it. What is new becomes `unlisted`."""
    pieces = []
    for shot, one in found:
        rows = np.flatnonzero(one.matched)
        whole = range(one.offset, one.offset + len(shot.frames))
        pieces.append((range(whole.start + rows[0], whole.start + rows[-1] + 1), whole, shot.name))
    edges = [(range(0), range(0), ""), *sorted(pieces, key=lambda piece: piece[0].start)]
    names, end = dict[int, str](), range(frame_count, frame_count)
    for (before, whole_before, _), (after, whole_after, name) in pairwise([*edges, (end, end, "")]):
        if whole_before.stop == whole_after.start:  # The cut is where it was, whatever has been retouched beside it.
            names[whole_after.start] = name
        else:
            names |= {before.stop: "unlisted"} | {max(after.start, before.stop): name}
    starts = [start for start in sorted(names) if 0 <= start < frame_count]
    return [Shot(name=names[start], start=start, stop=stop) for start, stop in pairwise([*starts, frame_count])]
