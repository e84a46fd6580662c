"""One `stereoroto serve`, from its start to its stop. The tests go in that order."""

import json
import os
import re
import signal
import subprocess
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

import stereoroto
from tests.helpers.farm import STEREOROTO, api_client, bare_environment, family, kill, listeners, living, until
from tests.helpers.films import computed_since, deserted, markers, peopled, pose_model


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    environment, log = bare_environment() | {"STEREOROTO_HOME": str(folder / "home")}, folder / "log"
    command = [STEREOROTO, "serve", "--port=0", "--scheduler-port=0", "--workers=1", "--cron=* * * * *"]
    with log.open("w") as output:
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=output, process_group=0)
    try:
        until(lambda: "Ready" in log.read_text() or process.poll() is not None, "serve")
        assert process.poll() is None, log.read_text()
        url, secrets = re.search(r"http://\S+", log.read_text())[0], folder / "home/secrets"
        with api_client(f"{url}/api", secrets) as api:
            yield SimpleNamespace(
                process=process,
                log=log,
                url=url,
                api=api,
                login=(secrets / "prefect-login").read_text(),
                environment=environment | {"PREFECT_API_URL": f"{url}/api"},
            )
    finally:
        kill(process)


@pytest.fixture(scope="module")
def submitted(service, tmp_path_factory):
    folder = tmp_path_factory.mktemp("submitted")
    footage = peopled(folder, opening=4)
    pose_model(folder / "pose", 0)
    footage.config.write_text(footage.config.read_text() + '[models]\npose = "pose"\n')
    command = [STEREOROTO, "submit", *footage.arguments(folder / "store"), "--wait"]
    ended = subprocess.run(command, env=service.environment, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return SimpleNamespace(folder=folder, store=folder / "store", page=re.search(r"http://\S+", ended.stdout)[0])


@pytest.fixture(scope="module")
def page(service, browser):
    """Logged in. It may load nothing from anywhere but the server."""
    page = browser.new_page(viewport={"width": 1400, "height": 1400})
    page.set_default_timeout(60_000)
    page.elsewhere = []
    page.route(lambda url: not url.startswith(service.url), lambda r: (page.elsewhere.append(r.request.url), r.abort()))
    page.goto(service.url)
    page.locator("input[type=password]").fill(service.login)
    page.keyboard.press("Enter")
    page.wait_for_url("**/dashboard*")
    return page


def runs(service, **filters):
    return service.api.post("/flow_runs/filter", json={"flow_runs": filters}).raise_for_status().json()


def test_it_is_on_loopback_behind_a_login_that_it_does_not_print(service):
    assert {address.ip for address in listeners(family(service.process))} == {"127.0.0.1"}
    assert "tls://127.0.0.1:" in service.log.read_text() and service.login.split(":")[1] not in service.log.read_text()
    answer = httpx.post(f"{service.url}/api/flows/filter", headers={"Origin": "http://127.0.0.1:1"}, trust_env=False)
    assert answer.status_code == 401 and "access-control-allow-origin" not in answer.headers


def test_the_schedule_fires_and_redoes_only_what_a_new_model_touches(service, submitted):
    before, first = markers(submitted.store), stereoroto.open(submitted.store)["opening"].result
    pose_model(submitted.folder / "pose", 1)
    until(lambda: stereoroto.open(submitted.store)["opening"].result != first, "the schedule")
    assert computed_since(before, markers(submitted.store)) == {"pose", "people"}

    def reports():
        found = service.api.post("/artifacts/filter", json={"artifacts": {"key": {"any_": ["films"]}}}).json()
        return [one for one in found if json.loads(one["data"])[0]["outcome"] == "1 shot needed work, 0 failed."]

    [report] = until(reports, "its report")
    assert runs(service, id={"any_": [report["flow_run_id"]]})[0]["auto_scheduled"]
    service.api.post(
        f"/deployments/{deployment(service, 'stereoroto reruns/nightly')}/pause_deployment"
    ).raise_for_status()


def deployment(service, name):
    return service.api.get(f"/deployments/name/{name}").raise_for_status().json()["id"]


def test_the_ui_shows_the_shots(service, submitted, page):
    tasks = service.api.post("/task_runs/filter", json={}).json()
    assert any(task["name"].endswith(" opening 1001-1004") for task in tasks)
    page.goto(submitted.page)
    page.get_by_role("tab", name="Artifacts").click()
    expect(page.get_by_text("1 of 1 shots: 100%").first).to_be_visible()
    page.get_by_text("thumbnails-001").first.click()
    expect(page.locator("img[src^='data:image/jpeg']")).to_be_visible()
    assert page.elsewhere == []


def test_a_film_is_submitted_from_the_form(service, page, tmp_path):
    footage = deserted(tmp_path, only=2)
    page.goto(f"{service.url}/v2/deployments/deployment/{deployment(service, 'stereoroto/film')}/run")
    for field, value in (("Left", footage.eyes[0]), ("Store", tmp_path / "store")):
        page.get_by_role("textbox", name=field, exact=True).fill(str(value))
        page.wait_for_timeout(1500)  # The form takes a value in only once the typing has paused.
    page.get_by_role("button", name="Submit").click()
    page.wait_for_url("**tab=Runs*")
    until(lambda: (tmp_path / "store/shots").exists() and list(stereoroto.open(tmp_path / "store")), "the film", 120)
    assert [len(shot.frames) for shot in stereoroto.open(tmp_path / "store")] == [2]


def test_ctrl_c_stops_it_cleanly(service):
    until(lambda: not runs(service, state={"type": {"any_": ["PENDING", "RUNNING"]}}), "the runs to end")
    members, said = family(service.process), service.log.read_text()
    os.killpg(service.process.pid, signal.SIGINT)
    assert service.process.wait(120) == 0
    until(lambda: not living(members), "its processes to end", 60)
    assert service.log.read_text() == said and sum("%" not in line for line in said.splitlines()) == 5
