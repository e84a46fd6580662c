import pytest

from stereoroto.core.base.errors import InputError
from stereoroto.flows.request import check_footage
from stereoroto.flows.submission import Submission
from tests.helpers.forms import write_sequence
from tests.helpers.scenes import numbered


def test_the_forms_models_and_exemplar_go_over_the_settings_file_and_its_blanks_do_not(tmp_path):
    (config := tmp_path / "settings.toml").write_text('batch = 6\n[models]\npose = "classic"\n')
    film = {"left": "left.mov", "store": "store", "config": str(config)}
    blank = Submission(**film).request().choices.settings()
    assert blank.models.pose == "classic" != blank.models.detector and blank.exemplar.file is None
    filled = Submission(**film, models=str(tmp_path), exemplar="/dancer.json").request().choices.settings()
    assert set(filled.models.model_dump().values()) == {str(tmp_path)}
    assert (filled.exemplar.file, filled.batch) == ("/dancer.json", 6)


def test_a_registered_folder_is_listed_anew_at_each_look(tmp_path):
    film, found = Submission(left=str(tmp_path / "plates"), store=str(tmp_path / "store")), []
    for name in ("ab010", "ab020"):
        write_sequence(tmp_path / "plates" / name, numbered(2), name + ".{}.png")
        found.append([one.listed.name for one in check_footage(film.request())[1].arrivals])
    assert found == [["ab010"], ["ab010", "ab020"]]


def test_a_bad_exemplar_is_told_before_the_film_is_handed_over(tmp_path):
    (exemplar := tmp_path / "dancer.json").write_text("{}")
    with pytest.raises(InputError, match=r"dancer\.json"):
        check_footage(Submission(left="left.mov", store="store", exemplar=str(exemplar)).request())


def test_the_form_explains_its_fields():
    assert Submission.model_json_schema()["properties"]["store"]["description"] == "A folder or an fsspec URL."
