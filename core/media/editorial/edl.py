"""CMX 3600 lists. Only their record times matter: source times count at each source's own rate and speed."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import PureWindowsPath

from stereoroto.core.base.errors import InputError
from stereoroto.core.media.editorial.events import Event, check_count, flatten, place_on_film
from stereoroto.core.media.editorial.timecode import can_drop, is_drop_frame, to_frames
from stereoroto.core.media.film import Film

_EVENT = re.compile(
    r"(?P<number>\d+) .+? (?P<track>\S+) (?P<transition>C|[DWK]\w*(?: [BO])?(?: \d+)?)(?P<times>(?: \d[\d:;.,]*){4})"
)
_SOUND_ONLY = re.compile(r"A\d*|AA|NONE")
_NAMES = "TO CLIP NAME", "FROM CLIP NAME", "FROM CLIP", "FROM FILE"
"""The comments that name an event, in order of preference."""
_LONGEST_LINE = 1000


def read_edl(name: str, text: str, film: Film, _notes: list[str]) -> list[Event]:
    """Read a list as events in indices. A dissolve or a wipe is one boundary, at the record time that it starts."""
    lines = [" ".join(line[:_LONGEST_LINE].split()) for line in re.split(r"\r\n?|\n", text)]
    starts = [place for place, line in enumerate(lines) if line[:1].isdigit()]
    drop, count, previous = _is_drop_frame(text, lines[starts[0]] if starts else "", film), 0, ""
    tracks, source_outs = defaultdict[str, list[Event]](list), dict[str, str]()
    for start, stop in zip(starts, [*starts[1:], None], strict=False):
        try:
            if not (found := _EVENT.fullmatch(lines[start])):
                raise ValueError("an event has a number, a reel, a track, a transition and four timecodes")
            if _SOUND_ONLY.fullmatch(found["track"]):
                continue
            if found["transition"].startswith("K"):
                raise ValueError("keys are not supported, so export the list without its upper tracks")
            if found["transition"] != "C" and found["number"] != previous:
                raise ValueError(f"the transition of event {found['number']} has no outgoing clip of the same number")
            previous = found["number"]
            source_in, source_out, *record = found["times"].split()
            times = [int(time) if time.isdigit() else to_frames(time, film.rate, drop=drop) for time in record]
            event = Event(_name(lines[start + 1 : stop]) or found["number"], *times)
            track = tracks[layer := "".join(re.findall(r"V(\d+)", found["track"])).lstrip("0") or "1"]
            if times[1] < times[0]:
                raise ValueError(f"the event ends at {record[1]}, before it starts at {record[0]}")
        except ValueError as error:
            way_out = "; if the film's rate is another, give --rate" if "a second" in str(error) else ""
            raise InputError(f"{name}, line {start + 1}: {error}{way_out}.") from error
        if times[1] == times[0]:  # The outgoing side of a dissolve.
            continue
        # A clip that runs on from the very frame at which it stopped, as lists write it after a dissolve, is not cut.
        if track and (track[-1].name, track[-1].stop, source_outs[layer]) == (
            event.name,
            event.start,
            source_in,
        ):
            track[-1] = replace(track[-1], stop=event.stop)
        else:
            track.append(event)
            check_count(name, count := count + 1)
        source_outs[layer] = source_out
    for track in tracks.values():
        track.sort(key=lambda event: event.start)
        for event, later in pairwise(track):
            if later.start < (event.stop or 0):
                raise InputError(f"{name}: the record times of {event.name} and {later.name} overlap.")
    return place_on_film(name, flatten(name, [tracks[layer] for layer in sorted(tracks, key=int)]), film, drop=drop)


def _is_drop_frame(text: str, first_event: str, film: Film) -> bool:
    """Tell whether the record times are drop-frame. The first FCM line speaks for them, and later ones of sources."""
    mode = re.search(r"FCM:\s*(NON|DROP)", text, re.IGNORECASE)
    stated = mode[1].upper() == "DROP" if mode else film.reels[0].drop_frame
    return can_drop(film.rate) and (stated or is_drop_frame(first_event.rpartition(" ")[2], film.rate))


def _name(comments: list[str]) -> str:
    said = {key.strip("* ").upper(): value.strip() for key, _, value in (line.partition(":") for line in comments)}
    if not (key := next((key for key in _NAMES if said.get(key)), None)):
        return ""
    return PureWindowsPath(said[key]).stem if key.endswith(("CLIP", "FILE")) else said[key]
