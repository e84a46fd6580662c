"""A film as it is handed to a server, and the list of those that the schedule looks at."""

from typing import Any

from prefect import get_client
from prefect.variables import Variable
from pydantic import ConfigDict, Field

from stereoroto.core.base.fingerprint import fingerprint
from stereoroto.core.base.frozen import Frozen
from stereoroto.core.media.locations import locate
from stereoroto.core.pipeline.choices import Choices
from stereoroto.core.pipeline.settings import Quality, choices
from stereoroto.flows.request import Request
from stereoroto.tasks.watchdog import TIMEOUT

_TAG = "stereoroto-film"


class Submission(Frozen):
    """A film to run on the server. Paths are as the server and the workers see them."""

    model_config = ConfigDict(use_attribute_docstrings=True)  # For the form in Prefect's UI.

    left: str
    """A movie, a sequence, or a folder, glob, CSV or OTIO of plates. %V stands for left and right."""
    right: str = ""
    """The right eye, if it has a file of its own."""
    store: str
    """A folder or an fsspec URL."""
    quality: Quality | None = None
    config: str = ""
    """A TOML file of settings. Each scheduled rerun reads it again."""
    models: str = ""
    """classic, or a folder that `train` made, in place of the networks."""
    exemplar: str = ""
    """Follow only the performer whom `exemplar make` described in this file."""
    find: str = ""
    """The detector's classes to matte, as in person,horse,car."""
    cuts: str = ""
    """The shots, as an EDL, OTIO or CSV file; or find."""
    reels: list[str] = Field(default_factory=list)
    """Further reels."""
    reset: bool = False
    """Forget the options and the cut list that the store has kept. The schedule does not repeat this."""
    frames: str = ""
    """Only the shots with these frames or timecodes, as in 1001-1100,1250."""
    shots: str = ""
    """Only these shots, as in sh0010,sh0040-sh0070,12A_*."""
    first: str = ""
    """Shots to do before the others."""
    timeout: float = Field(TIMEOUT, gt=0)
    """Minutes before one stage of one batch counts as hung."""

    def request(self) -> Request:
        """Convert it to a request, reading its settings file.

        An empty field counts as not given: for one that may be None, the UI's form would have two tabs.
        """
        chosen: dict[str, Any] = {name: getattr(self, name) or None for name in ("cuts", "frames", "shots", "first")}
        overrides = choices(self.quality, self.models or None, self.exemplar or None, self.find or None)
        return Request(
            reels=((self.left, self.right or None), *((reel, None) for reel in self.reels)),
            store=self.store,
            choices=Choices.typed(self.config or None, overrides),
            reset=self.reset,
            timeout=self.timeout,
            **chosen,
        )


def register(film: Submission) -> None:
    """Add a film to those that the schedule looks at, in place of any with the same store.

    It is kept as one of Prefect's variables, which the UI lists, edits and deletes.
    """
    Variable.set(
        _variable(film), film.model_dump(exclude_defaults=True, exclude={"reset"}), tags=[_TAG], overwrite=True
    )


def unregister(film: Submission) -> None:
    Variable.unset(_variable(film))


def registered() -> dict[str, Any]:
    """Read each registered film by its variable's name, not yet validated, as someone may have edited it."""
    found: dict[str, Any] = {}
    with get_client(sync_client=True) as client:
        # The client's own `read_variables` has neither a filter nor pages.
        query = {"variables": {"tags": {"all_": [_TAG]}}, "sort": "CREATED_DESC"}
        while page := client.request("POST", "/variables/filter", json=query | {"offset": len(found)}).json():
            found |= {variable["name"]: variable["value"] for variable in page}
    return dict(reversed(found.items()))


def _variable(film: Submission) -> str:
    return f"film-{fingerprint(locate(film.store))}"
