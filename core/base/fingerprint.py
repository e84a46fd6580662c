"""Short hashes of settings and records."""

import hashlib
import json
from typing import Any


def fingerprint(*parts: Any) -> str:
    """Hash JSON values and pydantic models to 16 hexadecimal digits. The order of a mapping's keys does not count."""
    text = json.dumps(parts, sort_keys=True, default=lambda model: model.model_dump(mode="json"))
    return hashlib.sha256(text.encode()).hexdigest()[:16]
