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
from tests.helpers.digests import BACK_ENDS, GRAPHS, RECORD, counting_versions, digest_store, unexplained
from tests.helpers.forms import write_movie
from tests.helpers.scenes import numbered
from tests.helpers.stores import empty_store, run_stages


@pytest.fixture(scope="module")
def store_of(tmp_path_factory):
    return cache(lambda back_end: digests.run_back_end(back_end, tmp_path_factory.mktemp(back_end)))


@pytest.mark.parametrize("back_end", BACK_ENDS)
def test_no_output_changes_unless_a_version_does(store_of, back_end):
    record, store = json.loads(RECORD.read_text()), store_of(back_end)
    if risen := digests.raised(record["versions"], digests.versions()):
        warnings.warn(f"{sorted(risen)} and what follows go unchecked until `make record-outputs`.", stacklevel=1)
    changed = unexplained(record["outputs"][back_end], digest_store(store), counting_versions(store), risen)
    assert not changed, digests.complaint(back_end, changed)


def with_other_labels(outputs):
    """Make the digests of a cut that gave people a twentieth more pixels."""
    count, size, *rest = outputs["cut/labels"]
    return outputs | {"cut/labels": [count, 1.05 * size, *rest]}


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
    now, counting = digest_store(store_of(back_end)), counting_versions(store_of(back_end))
    assert unexplained(with_other_labels(now), now, counting, {version}) == ([] if explains else ["cut/labels"])


def test_the_record_is_rewritten_only_once_the_version_has_risen(store_of, tmp_path):
    stores, path, versions = {"classic": store_of("classic")}, tmp_path / "outputs.json", digests.versions()
    now = digest_store(stores["classic"])
    path.write_text(before := json.dumps({"versions": versions, "outputs": {"classic": with_other_labels(now)}}))
    with pytest.raises(SystemExit, match="cut/labels"):
        digests.rewrite(path, stores)
    assert path.read_text() == before

    path.write_text(json.dumps(json.loads(before) | {"versions": versions | {"cut": versions["cut"] - 1}}))
    digests.rewrite(path, stores)
    assert json.loads(path.read_text()) == {"versions": versions, "outputs": {"classic": now}}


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
