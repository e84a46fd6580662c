"""Boxes and ids as the MOTChallenge benchmark has them."""

import csv
import io

from stereoroto.core.base.files import write_text
from stereoroto.core.base.geometry import regions
from stereoroto.core.export.escaping import escape_for_cell
from stereoroto.core.export.format import Format, shot_by_shot
from stereoroto.core.export.spec import Excerpt


def write_mot(excerpt: Excerpt) -> None:
    """Write each eye's boxes, and a CSV file beside them with the names and the film's frame numbers."""
    for eye in excerpt.eyes:
        rows, seen = [], dict[int, list[int]]()
        for frame in excerpt.frames:
            confidences = {person.id: person.confidence for person in excerpt.people(frame)}
            for person, box in regions(excerpt.labels(frame, eye)).items():
                place = f"{box.left + 1},{box.top + 1},{box.width},{box.height}"  # It counts everything from 1.
                count = frame - excerpt.shot.frames.start + 1
                rows.append(f"{count},{person},{place},{confidences.get(person, 1):.3f},-1,-1,-1\n")
                seen.setdefault(person, []).append(frame)
        table = csv.writer(text := io.StringIO())
        table.writerow(["id", "name", "shot", "first frame", "last frame"])
        for person, frames in sorted(seen.items()):
            table.writerow(
                [
                    person,
                    escape_for_cell(excerpt.names[person]),
                    escape_for_cell(excerpt.shot.name),
                    frames[0],
                    frames[-1],
                ]
            )
        write_text(excerpt.path(eye=eye), "".join(rows))
        # Without the mark, Excel reads UTF-8 as the system's code page.
        write_text(excerpt.path(eye=eye).with_suffix(".csv"), "\N{BYTE ORDER MARK}" + text.getvalue())


FORMAT = Format(template="{shot}/mot/{shot}_{eye}.txt", write=shot_by_shot(write_mot), sidecars=(".csv",))
