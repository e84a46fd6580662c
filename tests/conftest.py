"""What is slow to start, and so is started once for all the tests."""

from itertools import islice
from pathlib import Path

import av
import pytest

import stereoroto
from tests.helpers.farm import find_program
from tests.helpers.forms import write_movie

_REPOSITORY = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def program():
    """Finds a program that `make test` installs, or skips the test."""

    def find(name):
        path = find_program(name)
        return path or pytest.skip(f"{name} is not installed; `make programs` gets it, given root, apt and micromamba")

    return find


@pytest.fixture(scope="session")
def scheduler(tmp_path_factory):
    """The address of a Dask cluster of two workers. This process and its children use it, and one Prefect server."""
    import dask.config
    from prefect.settings import get_current_settings

    from stereoroto.flows.cluster import local_cluster
    from stereoroto.flows.engine import private_server

    folder = tmp_path_factory.mktemp("cluster")
    with private_server() as server, local_cluster(2) as cluster, pytest.MonkeyPatch.context() as patch:
        server.wait_until_ready()
        api = get_current_settings().api
        patch.setenv("PREFECT_API_URL", api.url)
        patch.setenv("PREFECT_API_AUTH_STRING", api.auth_string.get_secret_value())
        (pem := folder / "cluster.pem").write_text(cluster.security.tls_client_key + cluster.security.tls_client_cert)
        patch.setenv("DASK_DISTRIBUTED__COMM__TLS__CA_FILE", str(pem))
        patch.setenv("DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT", str(pem))
        with dask.config.set({"distributed.comm.tls.ca-file": str(pem), "distributed.comm.tls.client.cert": str(pem)}):
            yield cluster.scheduler_address


@pytest.fixture(scope="session")
def twins(tmp_path_factory):
    """The paths of both eyes of the first twelve frames of tests/clips/twins."""
    folder = tmp_path_factory.mktemp("footage") / "twins"
    folder.mkdir()
    for eye in ("left", "right"):
        with av.open(_REPOSITORY / f"tests/clips/twins/{eye}.mp4") as movie:
            pictures = [frame.to_ndarray(format="rgb24") for frame in islice(movie.decode(video=0), 12)]
        write_movie(folder / f"{eye}.mp4", pictures)
    return folder / "left.mp4", folder / "right.mp4"


@pytest.fixture(scope="session")
def twins_store(tmp_path_factory, scheduler, twins):
    """The path of a finished store of `twins`, at draft quality. Copy it before changing anything."""
    store = tmp_path_factory.mktemp("twins") / "store"
    summary = stereoroto.run(*twins, store=store, settings=stereoroto.Settings(quality="draft"), scheduler=scheduler)
    assert [shot.state for shot in summary.shots] == ["done"]
    return store
