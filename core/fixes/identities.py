"""Finding the people whom fixes speak of, relabelling them, and naming them."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from stereoroto.core.base.relabelling import Relabel, Relabelling
from stereoroto.core.fixes.edited_tracks import EditedTracks
from stereoroto.core.fixes.kinds import Drop, PersonRef, Relation


class Place(NamedTuple):
    """Where someone was recognised."""

    track: int
    frame: int


class Identities:
    """A shot's people, under the relabellings made so far. `last_id` is the highest id that has been given out."""

    def __init__(self, edited: EditedTracks, relabelling: Relabelling, last_id: int) -> None:
        self._edited, self.relabelling, self.last_id = edited, relabelling, last_id

    def fresh_id(self) -> int:
        self.last_id += 1
        return self.last_id

    def locate(self, who: PersonRef) -> Place | None:
        """Find the first of someone's anchors that matches a track."""
        return next((Place(track, one.frame) for one in who if (track := self._edited.match(one))), None)

    def find(self, who: PersonRef) -> int | None:
        """Find someone's present id, or None if they are not there or have been dropped."""
        found = (self.relabelling.id_at(track, one.frame) for one in who if (track := self._edited.match(one)))
        return next(filter(None, found), None)

    def apply(self, key: str, fix: Drop | Relation) -> bool:
        """Apply a drop, a merge, a split or a swap, and return whether its people were found.

        What the fix states may be true already, and then nothing is done.
        """

        def relabel(ids: dict[int, int]) -> None:
            step = Relabel(key=key, start=fix.frame if fix.starts_at_frame else 0, ids=ids)
            self.relabelling = Relabelling(steps=(*self.relabelling.steps, step))

        if isinstance(fix, Drop):
            if dropped := self._find_all(fix.who):
                relabel(dict.fromkeys(dropped, 0))
            return True
        found = True
        for first, second in fix.pairs:
            one, other = self.find(first), self.find(second)
            if one is None or other is None:
                found = False
            elif fix.kind == "merge" and one != other:
                relabel({one: other})
            elif fix.kind == "swap" and one != other:
                relabel({one: other, other: one})
            elif fix.kind == "split" and one == other:
                relabel({one: self.fresh_id()})
        return found

    def _find_all(self, who: PersonRef) -> list[int]:
        """Find every id of someone who may now be several people: each matches most of the anchors that it could."""
        votes = Counter[int]()
        for anchor in who:
            match = self.relabelling.id_at(self._edited.match(anchor) or 0, anchor.frame)
            for person in {self.relabelling.id_at(track, anchor.frame) for track in self._edited.in_view(anchor.frame)}:
                votes[person] += 1 if person == match else -1
        return [person for person, count in votes.items() if person and count > 0]


def give_names(relabelling: Relabelling, given: Mapping[str, tuple[Place, str]]) -> tuple[dict[int, str], list[str]]:
    """Name people, from the place and the name of each fix by its key. Also list the fixes whose name was taken.

    A later name replaces the person's earlier one. Through a relabelling, a name goes with the pixels that it was given
    to, unless their new owner has a name already.
    """
    held, refused = dict[int, tuple[Place, str]](), []
    for key in sorted({*given, *(step.key for step in relabelling.steps)}):
        for step in (one for one in relabelling.steps if one.key == key):
            going = {
                old: new for old, (place, _) in held.items() if place.frame >= step.start and (new := step.ids.get(old))
            }
            held = {
                going[old] if old in going and (going[old] in going or going[old] not in held) else old: name
                for old, name in held.items()
            }
        if key in given:
            (place, name), so_far = (
                given[key],
                Relabelling(steps=tuple(one for one in relabelling.steps if one.key < key)),
            )
            person, gone = so_far.id_at(*place), {old for step in so_far.steps if not step.start for old in step.ids}
            holders = (other for other, (_, own) in held.items() if own.casefold() == name.casefold())
            if not person or any(other != person and other not in gone for other in holders):
                refused.append(key)
            else:
                held[person] = given[key]
    return {person: name for person, (_, name) in held.items()}, refused
