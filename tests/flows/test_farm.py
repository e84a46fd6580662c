import json
import re
import subprocess

import httpx
import pytest
import yaml
from distributed import Client, Security
from prefect.flows import load_flow_from_entrypoint

from stereoroto.core.pipeline.recipe import Recipe
from stereoroto.core.pipeline.settings import Settings
from tests.helpers.farm import (
    REPOSITORY,
    STEREOROTO,
    Farm,
    bare_environment,
    family,
    free_ports,
    kill,
    listeners,
    until,
)
from tests.helpers.films import peopled
from tests.helpers.trials import VICTIMS, Trials


@pytest.fixture(scope="module")
def farm(tmp_path_factory, program):
    program("weed"), program("initdb")
    # Nothing answers at the proxy, so whatever went there would fail.
    proxies = dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{free_ports(1)[0]}")
    proxies |= {"no_proxy": "", "NO_PROXY": "", "HF_HUB_OFFLINE": "1"}
    Recipe.resolved(Settings())  # Which fetches the models.
    vacuum = {"PREFECT_SERVER_SERVICES_DB_VACUUM_LOOP_SECONDS": "5"}
    with Farm(tmp_path_factory.mktemp("farm"), STORE="s3://films/submitted", **proxies, **vacuum) as farm:
        farm.start("postgres", "s3", "prefect", "scheduler", "worker 1")
        yield farm


@pytest.fixture(scope="module")
def footage(farm):
    return peopled(farm.folder / "footage", one=8)


@pytest.fixture(scope="module")
def trials(farm, footage):
    return Trials(farm, footage)


@pytest.mark.parametrize("victim", ["worker", "scheduler", "s3"])
def test_a_kill_changes_no_label_and_loses_no_batch(trials, victim):
    """The labels to match are one worker's, and here there are two. benchmarks/faults.py has every victim."""
    trial = trials.run(victim, seed=VICTIMS.index(victim))
    assert trial.same_labels
    assert trial.finished > 0 and trial.recomputed == []
    assert victim == "scheduler" or trial.status == 0, "the run itself should have carried on"


def test_a_film_is_submitted_into_s3_and_no_secret_leaks(farm, footage):
    def command(*arguments):
        ended = subprocess.run([STEREOROTO, *arguments], env=farm.environment(), capture_output=True, text=True)
        assert ended.returncode == 0, ended.stdout + ended.stderr
        return ended.stdout

    farm.start("flows")
    said = command("submit", *footage.arguments("s3://films/submitted"), "--wait")
    kill(farm.processes["flows"])
    [shot] = json.loads(command("status", "s3://films/submitted", "--json"))["shots"]
    assert shot["state"] == "done" and shot["people"] >= 2
    command(
        "export", "s3://films/submitted", "--format=png", "-o", farm.folder / "exports", "--scheduler", farm.scheduler
    )
    assert len(list(farm.folder.glob("exports/one/png/all_*/*.png"))) == 16
    farm.start("review")
    assert "one" in httpx.get(re.search(r"http://\S+", farm.log("review"))[0], trust_env=False).raise_for_status().text
    kill(farm.processes["review"])
    assert not (farm.folder / "state/prefect.db").exists(), "the runs belong in PostgreSQL"

    system = farm.filesystem()
    with farm.api() as api:
        kinds = "flow_runs", "task_runs", "logs", "artifacts", "variables", "deployments"
        known = {kind: api.post(f"/{kind}/filter", json={}).raise_for_status().text for kind in kinds}
    assert all(len(text) > 2 for text in known.values())
    texts = [said, *known.values(), *map(farm.log, farm.processes)]
    everything = "".join(texts).encode() + b"".join(system.cat(system.find("films/submitted")).values())
    files = "prefect-login", "postgres-password", "s3-credentials"
    secrets = [(farm.secrets / name).read_text().replace(":", " ").split()[-1] for name in files]
    secrets.append((farm.secrets / "dask.pem").read_text().splitlines()[2])
    assert [secret for secret in secrets if secret.encode() in everything] == []


def test_every_service_wants_its_secret(farm):
    with farm.api() as api:
        assert api.post("/flow_runs/filter", json={}, auth=None).status_code == 401
    with pytest.raises(httpx.TransportError):
        httpx.get(f"{farm.url.replace('https', 'http')}/api/health", trust_env=False)
    assert httpx.get(f"http://127.0.0.1:{farm.ports['s3']}/films/ready", trust_env=False).status_code == 403
    with pytest.raises(OSError):
        Client(farm.scheduler, security=Security.temporary(), timeout=2, set_as_default=False)
    assert {path.stat().st_mode & 0o077 for path in (farm.secrets, *farm.secrets.glob("[!.]*"))} == {0}
    members = [member for process in farm.processes.values() for member in family(process)]
    assert {address.ip for address in listeners(members)} == {"127.0.0.1"}


def test_a_server_that_is_not_trusted_is_named(farm, footage):
    environment = bare_environment() | {"PREFECT_API_URL": f"{farm.url}/api"}
    command = [STEREOROTO, "run", *footage.arguments(farm.folder / "untrusted")]
    ended = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert ended.returncode == 2 and "is not trusted" in ended.stderr


def test_old_runs_are_shed_with_their_thumbnails(farm, program):
    def ended(days):
        run = api.post("/flow_runs/", json={"flow_id": flow, "state": {"type": "COMPLETED"}}).json()["id"]
        thumbnail = api.post("/artifacts/", json={"flow_run_id": run, "type": "image", "data": "x"}).json()["id"]
        psql = [program("psql"), f"postgresql://prefect@127.0.0.1:{farm.ports['postgres']}/prefect", "--command"]
        aged = f"UPDATE flow_run SET end_time = now() - interval '{days} days' WHERE id = '{run}'"
        subprocess.run([*psql, aged], env=farm.environment("prefect"), check=True, capture_output=True)
        return run, thumbnail

    with farm.api() as api:
        flow = api.post("/flows/", json={"name": "old"}).json()["id"]
        (old, its_thumbnail), (recent, _) = ended(31), ended(29)
        until(lambda: api.get(f"/artifacts/{its_thumbnail}").status_code == 404, "the vacuum", 60)
        assert [api.get(f"/flow_runs/{run}").status_code for run in (old, recent)] == [404, 200]


def test_the_compose_file_is_valid_and_publishes_only_its_pages_on_loopback(program):
    command = [program("docker-compose"), "--profile", "gpu", "--profile", "review", "config", "--format", "json"]
    services = json.loads(subprocess.check_output(command, cwd=REPOSITORY))["services"]
    published = [(name, port["host_ip"]) for name, one in services.items() for port in one.get("ports", ())]
    assert published == [("prefect", "127.0.0.1"), ("review", "127.0.0.1")]
    for name in ("flows", "worker"):
        assert [one.get("read_only") for one in services[name]["volumes"] if one["target"] == "/exports"] == [None]
    assert services["gpu-worker"]["command"] == services["worker"]["command"]


def test_the_deployment_file_names_real_flows():
    listed = yaml.safe_load((REPOSITORY / "deploy/prefect.yaml").read_text())["deployments"]
    names = [f"{load_flow_from_entrypoint(one['entrypoint']).name}/{one['name']}" for one in listed]
    assert names == ["stereoroto/film", "stereoroto reruns/nightly"]
