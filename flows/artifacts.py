"""What a run shows in Prefect's UI: its progress, a table of its shots and their thumbnails."""

import base64
import contextvars
import json
import queue
import re
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from types import TracebackType
from typing import Any, Self
from uuid import UUID

import httpx
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import ArtifactCreate, ArtifactUpdate
from prefect.exceptions import ObjectNotFound
from prefect.runtime import flow_run

from stereoroto.core.pipeline.status import ShotStatus, by_change
from stereoroto.flows.contact_sheets import ContactSheets
from stereoroto.flows.progress import Progress

_REFRESH_EVERY = 10
"""Seconds between posts to the server."""


class RunArtifacts:
    """Posts a run's artifacts from its own thread, so that a slow or absent server never keeps a worker waiting."""

    def __init__(self, shots: Sequence[ShotStatus], progress: Progress) -> None:
        self._shots, self._progress = {shot.name: shot for shot in shots}, progress
        self._sheets = ContactSheets([shot.name for shot in shots if shot.wants_work])
        self._run, self._redone = UUID(flow_run.id), set[str]()
        self._updates: queue.SimpleQueue[tuple[ShotStatus, bytes | None] | None] = queue.SimpleQueue()
        self._posted: dict[str, tuple[UUID, Any]] = {}
        self._thread = threading.Thread(target=contextvars.copy_context().run, args=(self._keep_posting,), daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._updates.put(None)
        self._thread.join(2 if kind else 60)

    def show(self, shot: ShotStatus, thumbnail: bytes | None = None) -> None:
        """Show a shot's new status at the next refresh, with its thumbnail if it has a new result."""
        self._updates.put((shot, thumbnail))

    def _keep_posting(self) -> None:
        with get_client(sync_client=True) as client:
            due = 0.0
            while True:
                with suppress(queue.Empty, httpx.HTTPError, ObjectNotFound):
                    if time.monotonic() > due:
                        due = time.monotonic() + _REFRESH_EVERY
                        self._refresh(client)
                    if (update := self._updates.get(timeout=_REFRESH_EVERY)) is None:
                        break
                    self._note(*update)
            with suppress(httpx.HTTPError, ObjectNotFound):
                self._refresh(client)

    def _note(self, shot: ShotStatus, thumbnail: bytes | None) -> None:
        self._shots[shot.name] = shot
        if thumbnail:
            self._redone.add(shot.name)
            self._sheets.add(shot.name, thumbnail)

    def _refresh(self, client: SyncPrefectClient) -> None:
        shots = list(self._shots.values())
        done = f"{sum(not shot.wants_work for shot in shots):,} of {len(shots):,} shots"
        self._post(client, "progress", "progress", 100 * self._progress.share, f"{done}: {self._progress.state}")
        self._post(client, "shots", "table", _table([_row(shot) for shot in shots]), "Every shot of this run")
        if changed := by_change([shot for shot in shots if shot.name in self._redone]):
            rows = [{"shot": shot.name, **shot.change.in_words} for shot in changed if shot.change]
            self._post(client, "changes", "table", _table(rows), "The shots that were redone, the most changed first")
        for number, names, jpeg in self._sheets.changed():
            picture, caption = base64.b64encode(jpeg).decode(), " to ".join(dict.fromkeys((names[0], names[-1])))
            self._post(
                client,
                f"thumbnails-{number:03}",
                "image",
                f"data:image/jpeg;base64,{picture}",
                escape_markdown(caption),
            )

    def _post(self, client: SyncPrefectClient, key: str, kind: str, data: Any, description: str) -> None:
        """Create an artifact, or update it if its content has changed."""
        if key not in self._posted:
            artifact = ArtifactCreate(key=key, type=kind, data=data, description=description, flow_run_id=self._run)
            self._posted[key] = client.create_artifact(artifact).id, (data, description)
        elif self._posted[key][1] != (data, description):
            client.update_artifact(self._posted[key][0], ArtifactUpdate(data=data, description=description))
            self._posted[key] = self._posted[key][0], (data, description)


def escape_markdown(text: str) -> str:
    """Escape text so that Markdown shows it as it is, on one line."""
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(text.split()))


def _row(shot: ShotStatus) -> Mapping[str, object]:
    return {
        "shot": shot.name,
        "frames": f"{shot.first}-{shot.last}",
        "state": shot.label,
        "people": "" if shot.people is None else shot.people,
        "CPU s": round(sum(shot.seconds.values()), 1) if shot.seconds else "",
        "why": shot.reason,
    }


def _table(rows: Sequence[Mapping[str, object]]) -> str:
    return json.dumps(rows)
