"""Mattes, identities, poses and depth order for every person in a film."""

import os

# Footage is confidential. Prefect, OpenVINO and the hub's client each report use unless they are told otherwise
# before they are imported, and this module is imported before any of them.
os.environ.update(
    DO_NOT_TRACK="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    OPENVINO_TELEMETRY_OPTOUT="1",
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
)
