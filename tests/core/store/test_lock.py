import json
import uuid

import pytest

from stereoroto.core.store import lock
from stereoroto.core.store.keys import Keys


@pytest.fixture(params=["disk", "object store"])
def location(request, tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "_BEAT", 0.05)
    return str(tmp_path / "store") if request.param == "disk" else f"memory://{uuid.uuid4().hex}"


def test_a_second_holder_is_refused_until_the_first_lets_go(location):
    for _ in range(2):
        with lock.holding(location), pytest.raises(lock.StoreBusyError), lock.holding(location):
            pass


def test_what_a_dead_holder_left_is_taken_over(location, monkeypatch):
    monkeypatch.setattr(lock, "_SILENCE", 0.2)
    Keys(location).write(lock.LOCK_KEY, json.dumps({"holder": "dead", "host": "elsewhere", "beat": 0}).encode())
    with lock.holding(location):
        monkeypatch.setattr(lock, "_SILENCE", 60)
        with pytest.raises(lock.StoreBusyError), lock.holding(location):
            pass
