"""What an export format declares. Its paths, its units of work and its Nuke script all derive from it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from stereoroto.core.base.people import EVERYONE
from stereoroto.core.export.spec import Excerpt

Writer = Callable[[Sequence[Excerpt]], None]


@dataclass(frozen=True, kw_only=True)
class NukeSetup:
    """How a Nuke script reads a format's files."""

    channel: str = "rgba.alpha"
    """The channel that holds everyone's matte."""
    pickers: Callable[[Excerpt], Iterable[str]] = lambda excerpt: ()
    """Make the nodes that pick single people out of those files. Each gets the files as its input."""


@dataclass(frozen=True, kw_only=True)
class Format:
    """An export format, which is known by the name of its file in `formats/`."""

    template: str
    """The default path of its files. The fields say what it has a file for: {shot}, {eye}, {person} and {frame}."""
    write: Writer
    """Write the files of some excerpts: of one at a time if the template has {shot}, and else of all at once."""
    nuke: NukeSetup | None = None
    """If Nuke can read it, each shot also gets a script."""
    continuous: bool = False
    """Whether it runs through from a shot's first chosen frame to its last."""
    reads_plate: bool = False
    """Whether its files hold the plate's pictures or tell where those lie, and so change with the plate."""
    depends_on: Callable[[Excerpt], object] = lambda excerpt: None
    """Tell whatever else its files hold, beside the result and the plate."""
    splines: bool = False
    """Whether it holds shapes, and not pixels."""
    takes_parts: bool = False
    """Whether --parts adds a matte for each part of a body."""
    sidecars: tuple[str, ...] = ()
    """The suffixes of further files of the same name."""
    fixed_layout: bool = False
    """Whether it names its files itself, and the template is only one of them. It then takes no --path, and is
    always written afresh, as nothing can tell that it is whole."""
    check: Callable[[Sequence[Excerpt]], None] = lambda excerpts: None
    """Raise InputError, before anything is written, if it cannot hold the excerpts."""

    def has(self, field: str) -> bool:
        """Tell whether it has a file for each shot, eye, person or frame."""
        return f"{{{field}}}" in self.template

    def files(self, excerpt: Excerpt) -> dict[str, str]:
        """Map each file that it writes for an excerpt to its owner, as a manifest has it."""
        owners = (excerpt.owners if self.has("person") else {}) | {excerpt.combined_name: excerpt.combined_name}
        files = {
            excerpt.file(eye=eye, person=title, frame=frame): owner
            for title, owner in owners.items()
            for eye in excerpt.eyes[: None if self.has("eye") else 1]
            for frame in excerpt.frames[: None if self.has("frame") else 1]
        }
        further = {str(PurePosixPath(file).with_suffix(end)): EVERYONE for end in self.sidecars for file in files}
        return files | further


def shot_by_shot(write: Callable[[Excerpt], None]) -> Writer:
    """Make a `Format.write` of a function that writes one excerpt."""
    return lambda excerpts: write(*excerpts)
