import hashlib
import shutil

import pytest
from huggingface_hub import constants

from stereoroto.core.base.caches import cache_folder
from stereoroto.core.base.errors import InputError
from stereoroto.core.models import weights
from stereoroto.core.models.openvino_engine import converted


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A cache of the hub, with no network. Calling it pushes a commit to a model's main branch."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.delenv("STEREOROTO_MODELS", raising=False)

    def push(commit):
        model = tmp_path / "hub/models--studio--people"
        (model / "snapshots" / commit).mkdir(parents=True)
        (model / "snapshots" / commit / "model.safetensors").write_text(commit)
        (model / "refs").mkdir(exist_ok=True)
        (model / "refs/main").write_text(commit)

    return push


def test_a_branch_is_followed_between_runs_but_pinned_within_one(hub):
    hub("a" * 40)
    first = weights.resolve("studio/people")
    hub("b" * 40)
    second = weights.resolve("studio/people")
    assert (first.source, second.source) == (f"studio/people@{'a' * 40}", f"studio/people@{'b' * 40}")
    assert first.digest != second.digest and first.folder().name == "a" * 40


def test_a_folder_that_changes_during_a_run_is_refused(tmp_path):
    (tmp_path / "model.safetensors").write_text("one")
    pinned = weights.resolve(str(tmp_path))
    (tmp_path / "model.safetensors").write_text("two")
    with pytest.raises(InputError, match="changed while the film was running"):
        pinned.folder()


def test_a_folder_of_models_is_filled_used_and_listed(hub, tmp_path, command):
    hub("a" * 40)
    source, shelf, config = f"studio/people@{'a' * 40}", tmp_path / "shelf", tmp_path / "settings.toml"
    config.write_text("[models]\n" + "".join(f'{job} = "{source}"\n' for job in ("detector", "segmenter", "pose")))
    pinned = weights.resolve(source)
    assert command("models", "use", shelf).status == 2
    assert command("models", "fetch", shelf, "--config", config).status == 0

    (tmp_path / "hub").rename(tmp_path / "gone")
    assert command("models", "list", "--config", config).out.count("not fetched yet") == 3
    assert command("models", "use", shelf).status == 0
    assert command("models", "list", "--config", config).out.count(str(shelf)) == 3
    assert weights.resolve(source) == pinned


@pytest.mark.parametrize("name", ["model.safetensors", "config.json"])
def test_a_damaged_file_of_the_hubs_cache_is_fetched_again(tmp_path, monkeypatch, name):
    hashes = {"model.safetensors": hashlib.sha256(b"{}"), "config.json": hashlib.sha1(b"blob 2\0{}")}

    def download(*_, **__):
        (folder := tmp_path / ("a" * 40)).mkdir(exist_ok=True)
        for file, digest in hashes.items():
            if not (folder / file).exists():
                (tmp_path / digest.hexdigest()).write_bytes(b"{}")
                (folder / file).symlink_to(tmp_path / digest.hexdigest())
        return folder

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    before = weights.resolve("studio/people")
    (before.folder() / name).write_bytes(b"{")
    assert weights.resolve("studio/people") == before and (before.folder() / name).read_bytes() == b"{}"


def test_a_timeout_of_years_is_cut_to_what_a_socket_can_wait(monkeypatch):
    def download(*_, **__):
        waits.append(constants.HF_HUB_ETAG_TIMEOUT)
        raise OSError

    waits = []
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    with pytest.raises(InputError):
        weights.resolve("studio/people")
    assert 86_400 < waits[0] < 2**31 / 1000


def test_a_damaged_conversion_is_made_again(tmp_path, monkeypatch):
    edges = weights.resolve(weights.EDGES)
    sound = converted("edges", edges)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    copy = shutil.copytree(sound, cache_folder() / sound.name)
    (network, *_), size = sorted(copy.glob("*.bin")), min(copy.glob("*.bin")).stat().st_size
    network.write_bytes(bytes(size))
    assert converted("edges", edges) == copy and network.read_bytes() == (sound / network.name).read_bytes()


def test_a_damaged_pose_model_does_not_count_as_fetched(hub, tmp_path, monkeypatch):
    sound = weights.resolve(weights.BLAZEPOSE).folder()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    copy = shutil.copytree(sound, cache_folder() / weights.BLAZEPOSE)
    assert weights.local_copy(weights.BLAZEPOSE) == copy
    next(copy.glob("*.tflite")).write_bytes(b"cut off")
    assert weights.local_copy(weights.BLAZEPOSE) is None
