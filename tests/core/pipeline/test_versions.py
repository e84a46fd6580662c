"""A stage whose output changes must raise its version. tests/helpers/digests.py keeps the record and rewrites it."""

import json
import re
import warnings
from functools import cache

import pytest

import stereoroto
from stereoroto.core.models.network import GRAPHS_VERSION
from stereoroto.core.pipeline.stages import STAGES
from tests.helpers import digests
from tests.helpers.digests import BACK_ENDS, GRAPHS, RECORD, digest_store, unexplained
from tests.helpers.forms import write_movie
from tests.helpers.scenes import numbered
from tests.helpers.stores import empty_store, run_stages


@pytest.fixture(scope="module")
def store_of(tmp_path_factory):
    return cache(lambda back_end: digests.run_back_end(back_end, tmp_path_factory.mktemp(back_end)))


@pytest.mark.parametrize("back_end", BACK_ENDS)
def test_no_output_changes_unless_a_version_does(store_of, back_end):
    record, store = json.loads(RECORD.read_text()), store_of(back_end)
    if risen := digests.raised(record):
        warnings.warn(f"{sorted(risen)} and what follows go unchecked until `make record-outputs`.", stacklevel=1)
    changed = unexplained(record, back_end, store)
    assert not changed, digests.complaint(back_end, changed)


def record_of(back_end, store, *, labels=1.05, before=None):
    """Make the record of a cut that gave people so many times the pixels, from `before` one version was raised."""
    outputs, versions = digest_store(store), digests.versions()
    outputs["cut/labels"][1] *= labels
    if before:
        versions[before] -= 1
    return {"versions": versions, "arithmetic": digests.arithmetic(), "outputs": {back_end: outputs}}


@pytest.mark.parametrize(
    ("back_end", "version", "explains"),
    [
        ("neural", "cut", True),
        ("neural", "detect", True),
        ("neural", GRAPHS, True),
        ("neural", "matte", False),
        ("classic", GRAPHS, False),
        ("exemplar", "detect", False),
    ],
)
def test_a_change_is_explained_only_by_a_version_that_its_stage_depends_on(store_of, back_end, version, explains):
    record = record_of(back_end, store := store_of(back_end), before=version)
    assert unexplained(record, back_end, store) == ([] if explains else ["cut/labels"])


def test_a_slight_change_passes_only_where_the_processor_may_be_its_cause(store_of):
    record = record_of("classic", store := store_of("classic"), labels=1.002)
    assert unexplained(record, "classic", store) == ["cut/labels"]
    assert unexplained(record | {"arithmetic": "another"}, "classic", store) == []


def test_the_record_is_rewritten_only_once_the_version_has_risen(store_of, tmp_path):
    store, path = store_of("classic"), tmp_path / "outputs.json"
    path.write_text(text := json.dumps(record_of("classic", store)))
    with pytest.raises(SystemExit, match="cut/labels"):
        digests.rewrite(path, {"classic": store})
    assert path.read_text() == text

    path.write_text(json.dumps(record_of("classic", store, before="cut")))
    digests.rewrite(path, {"classic": store})
    assert json.loads(path.read_text()) == record_of("classic", store, labels=1)


def test_a_result_records_the_versions_and_the_precisions_that_made_it(store_of):
    (neural,), (classic,) = (stereoroto.open(store_of(name).location) for name in ("neural", "classic"))
    assert neural.result.versions == classic.result.versions == {name: one.version for name, one in STAGES.items()}
    assert (neural.result.graphs, classic.result.graphs, classic.result.precisions) == (GRAPHS_VERSION, None, {})
    assert {"detect", "track", "pose"} <= neural.result.precisions.keys() <= STAGES.keys() - {"disparity", "cut"}
    assert set(neural.result.precisions.values()) == {("cpu float32",)}


def test_an_automatic_precision_is_recorded_as_the_one_that_it_came_to(tmp_path):
    movie = write_movie(tmp_path / "nobody.mp4", numbered(2))
    store = empty_store(tmp_path / "store", movie, None, stereoroto.Settings(detect={"pixels": 128**2}))
    run_stages(store)
    (shot,) = stereoroto.open(store.location)
    ((used,),) = shot.result.precisions.values()
    assert list(shot.result.precisions) == ["detect"] and re.match(r"(cpu|cuda) b?float(16|32)", used)
