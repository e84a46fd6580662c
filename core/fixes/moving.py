"""Moving a fix to the frames that its pictures now have."""

from collections.abc import Callable

from stereoroto.core.fixes.kinds import Drop, Fix, MaskAnchor, Name, PersonRef, Region, Relation


def frames_of(fix: Fix) -> list[int]:
    """List the frames that a fix speaks of."""
    people = [who for pair in fix.pairs for who in pair] if isinstance(fix, Relation) else [fix.who]
    return [fix.frame, *(anchor.frame for who in people for anchor in who)]


def moved(
    fix: Fix, place: Callable[[int], int | None], carried: Callable[[MaskAnchor], MaskAnchor | None] = lambda one: one
) -> Fix | None:
    """Move a fix into a shot, or return None if it says nothing of that shot.

    `place` gives a frame's index in the shot, if it is there. `carried` gives an anchor as it lies on the shot's
    pictures, if it still fits them.
    """

    def known(who: PersonRef) -> PersonRef:
        placed = ((place(anchor.frame), anchor) for anchor in who)
        return tuple(
            one.model_copy(update={"frame": at}) for at, old in placed if at is not None and (one := carried(old))
        )

    frame = place(fix.frame)
    # Anchors lie from the frame on, so if only that frame is gone, the fix holds for all that is left.
    onward = {} if isinstance(fix, Name | Region) else {"onward": fix.onward and frame is not None}
    if isinstance(fix, Name | Drop):
        if not (who := known(fix.who)):
            return None
        return fix.model_copy(update={"frame": frame if onward.get("onward") else who[0].frame, "who": who, **onward})
    if isinstance(fix, Region):
        who = known(fix.who)
        is_known = who or not fix.who or fix.kind == "paint"
        return fix.model_copy(update={"frame": frame, "who": who}) if frame is not None and is_known else None
    pairs = tuple(pair for first, second in fix.pairs if all(pair := (known(first), known(second))))
    if not pairs or (frame is None and fix.kind != "merge"):
        return None
    return fix.model_copy(update={"frame": pairs[0][0][0].frame if frame is None else frame, "pairs": pairs, **onward})
