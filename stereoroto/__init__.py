"""Mattes, identities, poses and depth order for every person in a film."""

import importlib
import os
from typing import Any

from stereoroto.core.base.caches import move_caches_if_homeless
from stereoroto.core.base.proxies import bypass_proxies

# Footage is confidential. Prefect, OpenVINO and the hub's client each report use unless they are told otherwise
# before they are imported, and this module is imported before any of them.
os.environ.update(
    DO_NOT_TRACK="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    OPENVINO_TELEMETRY_OPTOUT="1",
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
)
bypass_proxies(*(os.environ.get(name, "") for name in ("PREFECT_API_URL", "FSSPEC_S3_ENDPOINT_URL")))
move_caches_if_homeless()

# Each name is imported when it is first used, so that reading a store does not load Prefect.
_API = {
    "InputError": "core.base.errors:InputError",
    "Settings": "core.pipeline.settings:Settings",
    "export": "flows.export:export",
    "load_settings": "core.pipeline.settings:load_settings",
    "open": "core.pipeline.requests:Results",
    "run": "flows.api:run",
    "train": "flows.train:train",
}


def __getattr__(name: str) -> Any:
    if name not in _API:
        raise AttributeError(f"module 'stereoroto' has no attribute {name!r}")
    module, _, attribute = _API[name].partition(":")
    return getattr(importlib.import_module(f"stereoroto.{module}"), attribute)
