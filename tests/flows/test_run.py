"""`stereoroto run` as a user meets it: what it refuses, what it prints and what it leaves behind."""

import json
import os
import re
import select
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager

import psutil
import pytest

from stereoroto.core.base.errors import InputError
from stereoroto.core.pipeline.settings import Settings
from stereoroto.flows.engine import check_encrypted
from tests.helpers.edits import Take
from tests.helpers.farm import STEREOROTO, bare_environment, family, free_ports, kill, listeners, living, until
from tests.helpers.films import contents, deserted, markers
from tests.helpers.forms import write_movie
from tests.helpers.scenes import TWINS, numbered, pictures
from tests.helpers.stores import empty_store

# Python imports this in every process of the run. It notes each host that is looked up or connected to.
_NOTE_HOSTS = """
import sys

def note(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    with open({log!r}, "a") as log:
        print(host.decode() if isinstance(host, bytes) else host, file=log)

sys.addaudithook(note)
"""


@contextmanager
def started(*arguments, **environment):
    """In a process group of its own, as a shell would, and with no server or cluster given."""
    process = subprocess.Popen(
        [STEREOROTO, *map(str, arguments)],
        env=bare_environment() | {name: str(value) for name, value in environment.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
    )
    try:
        yield process
    finally:
        kill(process)


def test_a_default_run_is_quiet_stays_on_loopback_and_needs_no_network(tmp_path, command):
    assert command("models", "fetch", tmp_path / "models").status == 0
    movie = write_movie(tmp_path / "plain.mp4", numbered(4))
    (tmp_path / "sitecustomize.py").write_text(_NOTE_HOSTS.format(log=str(tmp_path / "hosts")))
    environment = {"PYTHONPATH": tmp_path, "STEREOROTO_MODELS": tmp_path / "models", "HF_HOME": tmp_path / "no-cache"}
    members, addresses, proxy = set(), set(), socket.create_server(("127.0.0.1", 0))
    environment |= dict.fromkeys(("http_proxy", "all_proxy"), f"http://127.0.0.1:{proxy.getsockname()[1]}")
    environment |= {"no_proxy": "", "NO_PROXY": ""}

    def look():
        members.update(family(run))
        addresses.update(listeners(members))
        return run.poll() is not None

    with started("run", movie, "-o", tmp_path / "store", **environment) as run:
        until(look, "the run", every=0.5)
        out, err = run.communicate()
    with proxy:
        assert not select.select([proxy], [], [], 0)[0], "something went to the proxy"
    assert run.returncode == 0, err
    assert re.fullmatch(r"plain: 1 shot of 4 frames, 1 done, in [\d:]+\.", out.splitlines()[-1])
    assert [line for line in err.splitlines() if not re.match(r"(plain|scanning|finding shots): \d+%", line)] == []
    assert len(addresses) >= 3 and {address.ip for address in addresses} == {"127.0.0.1"}
    assert set((tmp_path / "hosts").read_text().split()) <= {"127.0.0.1", "localhost"}
    until(lambda: not living(members), "its processes to end", 60)
    shutil.rmtree(tmp_path / "models")


@pytest.mark.parametrize("how", ["Ctrl-C", "SIGKILL"])
def test_a_run_that_is_stopped_leaves_nothing_running_and_no_lock(tmp_path, how, command):
    footage, store = deserted(tmp_path, long=200), tmp_path / "store"
    (scratch := tmp_path / "scratch").mkdir()
    with started("run", *footage.arguments(store), "--workers", 1, TMPDIR=scratch) as run:
        until(lambda: markers(store) or run.poll() is not None, "a batch")
        members = family(run)
        assert command("clean", store).status == 2
        os.killpg(run.pid, signal.SIGINT) if how == "Ctrl-C" else run.kill()
        err = run.communicate()[1]
    assert len(members) >= 3
    until(lambda: not living(members), "its processes to end", 60)
    assert list(scratch.glob("stereoroto-*")) == []
    assert command("clean", store).status == 0
    if how == "Ctrl-C":
        assert run.returncode == 130
        assert [line for line in err.splitlines() if "%" not in line] == [
            "Interrupted; what was done is kept, and the same command resumes."
        ]


def _store_of(movie, folder):
    empty_store(folder, movie, None, Settings())


def _missing(folder, movie):
    return [folder / "nowhere.mp4"], "does not exist"


def _empty(folder, movie):
    (folder / "empty.mp4").touch()
    return [folder / "empty.mp4"], "empty"


def _cut_off(folder, movie):
    (folder / "half.mp4").write_bytes((folder / "film.mp4").read_bytes()[:1500])
    return [folder / "half.mp4"], "half.mp4"


def _not_a_video(folder, movie):
    (folder / "notes.mp4").write_text("Remember the milk.\n" * 100)
    return [folder / "notes.mp4"], "notes.mp4"


def _eyes_of_two_lengths(folder, movie):
    return [movie, write_movie(folder / "short.mp4", numbered(5))], "differ in length"


def _eyes_of_two_sizes(folder, movie):
    return [movie, write_movie(folder / "low.mp4", (picture[:32] for picture in numbered(8)))], "differ in size"


def _another_films_store(folder, movie):
    _store_of(write_movie(folder / "other.mp4", Take(1).pictures()), folder / "store")
    return [movie], "belongs to another film"


def _newer_store(folder, movie):
    _store_of(movie, folder / "store")
    root = json.loads((folder / "store/zarr.json").read_text())
    root["attributes"]["stereoroto"]["format"] += 1
    (folder / "store/zarr.json").write_text(json.dumps(root))
    return [movie], "newer format"


def _someones_folder(folder, movie):
    (folder / "store").mkdir()
    (folder / "store/thesis.txt").write_text("Years of work.")
    return [movie], "not a stereoroto store"


def _file_for_a_store(folder, movie):
    (folder / "store").write_text("Years of work.")
    return [movie], "not a stereoroto store"


def _absent_scheduler(folder, movie):
    return [movie, "--scheduler", f"tcp://127.0.0.1:{free_ports(1)[0]}"], "No Dask scheduler answers"


def _export_to_nowhere(folder, movie):
    return [movie, "--export", "mot"], "--export-to"


def _unknown_shot(folder, movie):
    (folder / "cuts.csv").write_text("name,start\nsh0010,0\n")
    return [movie, "--cuts", folder / "cuts.csv", "--first", "sh0020"], "no shot named sh0020"


@pytest.mark.parametrize(
    "spoil",
    [
        _missing,
        _empty,
        _cut_off,
        _not_a_video,
        _eyes_of_two_lengths,
        _eyes_of_two_sizes,
        _another_films_store,
        _newer_store,
        _someones_folder,
        _file_for_a_store,
        _absent_scheduler,
        _export_to_nowhere,
        _unknown_shot,
    ],
)
def test_bad_input_gets_one_sentence_and_changes_nothing(tmp_path, command, spoil):
    arguments, words = spoil(tmp_path, write_movie(tmp_path / "film.mp4", numbered(8)))
    before, had_store = contents(tmp_path), (tmp_path / "store").exists()
    ended = command("run", *arguments, "-o", tmp_path / "store")
    assert (ended.status, ended.out) == (2, "")
    assert words in ended.err and ended.err.count("\n") == 1
    assert contents(tmp_path) == before and (tmp_path / "store").exists() == had_store


def test_too_little_space_is_told_before_the_run_starts(tmp_path, command, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: psutil.disk_usage("/")._replace(free=100))
    ended = command("run", write_movie(tmp_path / "film.mp4", numbered(8)), "-o", tmp_path / "store")
    assert ended.status == 2 and "The run needs about" in ended.err
    assert not (tmp_path / "store").exists()


def test_status_wants_a_store(tmp_path):
    with started("status", tmp_path) as status:
        assert status.communicate() == ("", f"There is no store at {tmp_path}; `stereoroto run` makes one.\n")
    assert status.returncode == 2


def test_a_scheduler_beyond_loopback_must_have_tls():
    """The check reads the address, and connects to nothing."""
    for address in ("tcp://127.0.0.1:8786", "localhost:8786", "tcp://[::1]:8786", "tls://farm.invalid:8786"):
        check_encrypted(address)
    for address in ("tcp://farm.invalid:8786", "farm.invalid:8786", "tcp://127.0.0.1.farm.invalid:8786"):
        with pytest.raises(InputError, match="tls://"):
            check_encrypted(address)


def test_a_run_tells_once_what_it_decided(tmp_path, command, scheduler):
    eyes = [pictures(TWINS / f"{eye}.mp4", 2) for eye in ("right", "left")]
    paths = [write_movie(tmp_path / f"{name}.mp4", eye) for name, eye in zip("ab", eyes, strict=True)]
    (tmp_path / "cuts.csv").write_text("shot,first,artist\nA,0,Ann\n")
    said = command(
        "run",
        *paths,
        "-o",
        tmp_path / "pair",
        "--cuts",
        tmp_path / "cuts.csv",
        "--quality=draft",
        "--models=classic",
        "--scheduler",
        scheduler,
    ).out
    assert said.count("the eyes are swapped") == said.count("column artist") == 1 and said.startswith("Occlusions")

    summary = deserted(tmp_path / "sequence", only=1).run(tmp_path / "store", scheduler)
    assert "states no rate" in summary.notes[0]
