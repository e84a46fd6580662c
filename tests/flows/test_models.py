import pytest
from huggingface_hub import constants

from stereoroto.core.base.errors import InputError
from stereoroto.core.models import weights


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
