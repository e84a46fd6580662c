"""The written review page in Chromium, and the guards of the served one."""

import shutil

import cv2
import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from stereoroto.core.review.builder import FixBuilder
from stereoroto.core.review.page import write_page
from stereoroto.core.review.rows import read_rows
from stereoroto.flows.review import serving, write_review
from tests.helpers.edits import Take, run
from tests.helpers.forms import write_sequence
from tests.helpers.pages import on_screen, showing
from tests.helpers.stores import AWKWARD_NAMES, RED, faithful, fix, make_store, truth


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    """Green is lost in the middle of the second shot."""

    def found(frame, labels):
        return {RED: labels == RED} if frame in (7, 8, 9) else faithful(frame, labels)

    film = make_store(
        tmp_path_factory.mktemp("film"), shots=[("calm", 3), (AWKWARD_NAMES[0], 11)], found=found, batch=6
    )
    shot = film[AWKWARD_NAMES[0]]
    fix(film, shot, FixBuilder(shot).name(RED, AWKWARD_NAMES[0]))
    return film


@pytest.fixture(scope="module")
def written(film, tmp_path_factory):
    page, failures = write_review(film.store.location, tmp_path_factory.mktemp("review"))
    assert not failures
    return page


def small(page):
    return cv2.resize(on_screen(page), truth(0).shape[::-1], interpolation=cv2.INTER_AREA)


def test_the_worst_shot_opens_at_its_doubt_with_names_as_text(page, written):
    page.goto(written.as_uri())
    expect(page.locator(".shot strong")).to_have_text([AWKWARD_NAMES[0], "calm"])
    expect(page.locator(".shot").first).to_contain_text("track lost")
    expect(page.locator("#order")).to_contain_text(AWKWARD_NAMES[0])
    assert 6 <= int(page.locator("#frame").text_content()) <= 10
    assert page.locator("b").count() == 0


def test_the_keys_step_through_frames_and_eyes_and_each_shows_its_own_matte(page, written):
    page.goto(written.as_uri())
    expect(page.locator("#frame")).not_to_be_empty()
    page.keyboard.press("2")
    for keys, frame, eye in ((["Home", "ArrowRight"], 4, "left"), (["End", "ArrowLeft", "e"], 12, "right")):
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator("#frame")).to_have_text(str(frame))
        lit = small(page).max(axis=2) > 128
        errors = {(f, e): np.sum(lit != (truth(f, e) > 0)) for f in range(14) for e in ("left", "right")}
        assert min(errors, key=errors.get) == (frame, eye)
    page.keyboard.press("ArrowDown")
    expect(page.locator("#shot-name")).to_have_text("calm")


def test_a_feature_draws_only_the_rows_in_view(page, film, written, tmp_path):
    folder = shutil.copytree(written.parent, tmp_path / "feature")
    row = read_rows(film.store, film.store.root.shots)[0]
    rows = [row.model_copy(update={"name": f"sh{k:04}", "start": k}) for k in range(1500)]
    page.goto(write_page(film.store, rows, folder).as_uri())
    expect(page.locator("#tally")).to_contain_text("1,500 shots")
    assert page.locator(".shot").count() < 20
    page.locator("#search").fill("1499")
    expect(page.locator(".shot strong")).to_have_text(["sh1499"])
    page.locator("#search").fill("<b>none")
    expect(page.locator("#no-match")).to_have_text("No shot matches “<b>none”.")


def test_a_written_folder_has_each_doubts_frame_without_loss(page, film, written):
    page.goto(f"{written.as_uri()}#3/3")
    expect(page.locator("#frame")).to_have_text("3")
    for doubt in film[AWKWARD_NAMES[0]].doubts:
        page.keyboard.press("d")
        showing(page, doubt.first)
    page.keyboard.press("Home")
    expect(page.locator("#quality")).to_have_text("proxy")


def test_each_plate_of_a_show_is_seen_at_its_own_shape(page, tmp_path):
    for name, size in (("ab010", (256, 144)), ("ab020", (144, 256))):
        write_sequence(tmp_path / "plates" / name, Take(1, size=size).pictures()[:3], name + ".{}.png")
    run(tmp_path / "plates", tmp_path / "store", options={"quality": "draft"})
    page.goto(write_review(tmp_path / "store", tmp_path / "review")[0].as_uri())
    for name, shape in (("ab020", 144 / 256), ("ab010", 256 / 144)):
        page.locator(".shot", has_text=name).click()
        expect(page.locator("#shot-facts")).to_contain_text("1001–1003")
        expect(page.locator("#frame")).not_to_be_empty()
        height, width, _ = on_screen(page).shape
        assert width / height == pytest.approx(shape, rel=0.02)


def test_no_other_page_can_make_a_change(film):
    with serving(film.store.location) as served, httpx.Client(trust_env=False, timeout=60) as client:
        origin, undo = served.url.rsplit("/", 2)[0], f"{served.url}api/3/fixes/1/undo"
        assert client.get(served.url).status_code == 200
        assert client.post(f"{origin}/api/3/fixes/1/undo", headers={"Origin": origin}).status_code == 404
        assert client.post(undo).status_code == 403
        assert client.post(undo, headers={"Origin": "http://127.0.0.1:1"}).status_code == 403
        assert client.post(f"{served.url}api/3/verdicts", json={"kind": "approve"}).status_code == 403
        assert client.post(undo, headers={"Host": "other.invalid", "Origin": "http://other.invalid"}).status_code == 400
    assert [one.undone for row in read_rows(film.store, film.store.root.shots) for one in row.fixes] == [False]
