import pytest

from stereoroto.core.base.errors import InputError
from stereoroto.core.pipeline.settings import Settings, load_settings

CLEAN = 'quality = "draft"\n[track]\nevery = 3\n'


def loaded(tmp_path, content, overrides=None):
    (tmp_path / "settings.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_settings(tmp_path / "settings.toml", overrides)


def test_the_command_line_is_over_the_file_which_is_over_the_quality(tmp_path):
    settings = loaded(tmp_path, CLEAN, {"quality": "best"})
    assert (settings.quality, settings.track.every) == ("best", 3)
    assert settings.track.pixels == Settings(quality="best").track.pixels != Settings().track.pixels


@pytest.mark.parametrize(
    "text",
    [
        "\N{BYTE ORDER MARK}" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("draft", " Draft").rstrip(),
        CLEAN.replace("3", '"3"'),
        "# réglages\nquality='draft'\t\ntrack.every=3.0",
    ],
)
def test_a_file_as_people_save_it_means_the_same(tmp_path, text):
    assert loaded(tmp_path, text) == loaded(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("[track]\nevry = 3", "no setting called track.evry (perhaps track.every)"),
        ("sweeps = 3", "perhaps matte.sweeps"),
        ("[track]\nevery = 0", "track.every is wrong"),
        ('quality = "fine"', "'draft', 'standard' or 'best'"),
        ("quality = “draft”", "not valid TOML"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
        ("[cut]\ncolour_weight = nan", "cut.colour_weight is wrong"),
        ("track = 3", "track is wrong"),
    ],
)
def test_a_slip_is_named(tmp_path, content, words):
    with pytest.raises(InputError) as refusal:
        loaded(tmp_path, content)
    assert words in str(refusal.value)


def test_a_path_in_the_file_starts_from_its_folder(tmp_path):
    (tmp_path / "poser").mkdir()
    assert loaded(tmp_path, '[models]\npose = "poser"').models.pose == str(tmp_path / "poser")


@pytest.mark.parametrize("quality", ["draft", "standard", "best"])
def test_settings_come_back_from_the_store_unchanged(quality):
    settings = Settings(quality=quality)
    assert Settings.model_validate(settings.model_dump(mode="json")) == settings
