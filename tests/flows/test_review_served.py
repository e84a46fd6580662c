"""The served review page in Chromium: judging, approving and fixing a film that is wider than its proxies."""

import json
import re
import shutil

import cv2
import numpy as np
import opentimelineio as otio
import pytest
from playwright.sync_api import expect

import stereoroto
from stereoroto.core.base.geometry import Box
from stereoroto.core.media.plates import read_plates
from stereoroto.core.review.builder import FixBuilder
from stereoroto.core.store.fixes import Fixes, add_fix
from stereoroto.flows.engine import engine
from stereoroto.flows.review import serving
from tests.helpers.pages import on_screen, showing, to_page
from tests.helpers.stores import GREEN, RED, faithful, make_store, picture, truth

SIZE, ZOOM = (1024, 576), 4
TIMES = (0, 1, 2, 0, 1, 6, 11, 16, 21, 31, 36, 41, 46)
"""Of each frame, in the walk. The two cross between frames 8 and 9."""


def found(frame, labels):
    """It misses green in the first shot, sees nobody in the second, and confuses the two where they cross."""
    masks = {RED: labels == RED, GREEN: labels == GREEN}
    if frame < 5:
        return {RED: masks[RED]} if frame < 3 else {}
    return masks if frame < 9 else {RED: masks[GREEN], GREEN: masks[RED]}


def drawn(frame, eye):
    return cv2.resize(picture(TIMES[frame], eye), SIZE, interpolation=cv2.INTER_CUBIC)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    found.missed = [(1, [round(1.25 * edge) for edge in Box.around(truth(1) == GREEN)], 0.95)]
    shots = [("missed", 3), ("empty", 2), ("a long name of a crossing", 8)]
    return make_store(tmp_path_factory.mktemp("wide"), shots=shots, found=found, drawn=drawn, pixels=320 * 180)


@pytest.fixture
def store(made, tmp_path):
    return shutil.copytree(made.store.location, tmp_path / "store")


@pytest.fixture
def served(store):
    with serving(store) as served:
        yield served


def crossing(store):
    return list(stereoroto.open(store))[2]


def go(page, served, frame):
    page.goto(f"{served.url}#{0 if frame < 3 else 3 if frame < 5 else 5}/{frame}")
    showing(page, frame)


def choose(page, name):
    page.locator("#lane-names button", has_text=name).click()
    expect(page.locator("#chosen")).to_have_text(name)


def name(page, person, typed):
    choose(page, person)
    page.fill("#name", typed)
    page.keyboard.press("Enter")
    expect(page.locator("#chosen")).to_have_text(typed)


def slide(page, control, value):
    page.locator(control).fill(str(value))


def test_at_one_to_one_the_screen_has_the_exported_matte_and_the_plate(new_page, served, store, tmp_path):
    page, shot = new_page(1700, 1000), crossing(store)
    go(page, served, 8)
    choose(page, "person2")
    for key in "ez2":
        page.keyboard.press(key)
    showing(page, 8)
    expect(page.locator("#zoom")).to_have_text("100%")
    stereoroto.export(store, format="png", output=tmp_path, frames="8")
    alpha = cv2.imread(str(next(tmp_path.glob("*/png/person2_right/*"))))
    ((plate,),) = read_plates(shot.film, range(8, 9), eyes=["right"])
    assert len(np.unique(alpha)) > 50 and np.array_equal(on_screen(page), alpha)

    slide(page, "#gain", 1), slide(page, "#gamma", 1)
    np.testing.assert_allclose(on_screen(page), 255 * (alpha / 127.5).clip(max=1) ** 0.5, atol=2)
    page.click("#ungrade")
    page.keyboard.press("3")
    assert np.array_equal(on_screen(page), plate)
    page.keyboard.press("5")
    slide(page, "#backing", "#ff00ff")
    np.testing.assert_allclose(on_screen(page), plate * (alpha / 255) + (1 - alpha / 255) * (255, 0, 255), atol=2)
    page.check("#chequered")
    assert set(np.unique(on_screen(page)[alpha == 0])) == {0x55, 0x99}


def test_the_picture_pans_and_zooms_without_smoothing_and_has_its_layers(page, served):
    go(page, served, 6)
    page.keyboard.press("3")
    plain = on_screen(page)
    for key in "psk":
        page.keyboard.press(key)
        showing(page, 6)
        assert np.count_nonzero((on_screen(page) != plain).any(axis=2)) > 500
        page.keyboard.press(key)
    for key in "z+++":
        page.keyboard.press(key)
    expect(page.locator("#zoom")).to_have_text("800%")
    x, y = to_page(page, 512, 288)
    page.mouse.move(x, y), page.mouse.down(), page.mouse.move(x + 30, y - 20), page.mouse.up()
    assert to_page(page, 512, 288) == [x + 30, y - 20]
    corner = {"x": x + 30, "y": y - 20, "width": 64, "height": 64}
    blocks = cv2.imdecode(np.frombuffer(page.screenshot(clip=corner), np.uint8), 1).reshape(8, 8, 8, 8, 3)
    assert blocks.std() > 1 and not np.ptp(blocks, axis=(1, 3)).any()
    page.keyboard.press("f")
    showing(page, 6)
    assert np.array_equal(on_screen(page), plain)


def test_a_swap_of_crossed_tracks_is_at_once_changes_no_pixel_and_keeps_names(page, served, store):
    before = crossing(store)
    go(page, served, 6)
    name(page, "person1", "Red")
    go(page, served, 11)
    name(page, "Red", "Ruby")
    name(page, "person2", "Anna")
    go(page, served, 9)
    choose(page, "Anna")
    page.dblclick("#swap", delay=150)
    expect(page.locator("#fixes li").last).to_contain_text("reached 9–12")
    after = crossing(store)
    assert len(Fixes(after.store).keys) == 4 and sorted(after.names.values()) == ["Anna", "Ruby"]
    assert after.result.fingerprints["matte"] == before.result.fingerprints["matte"]
    for frame, eye in ((frame, eye) for frame in after.frames for eye in after.film.eyes):
        assert np.array_equal(after.alpha(frame, RED, eye), before.alpha(frame, RED if frame < 9 else GREEN, eye))

    # Left of the wipe the chosen person is where they were, and right of it where they are.
    go(page, served, 12)
    choose(page, after.names[RED])
    for key in "2w":
        page.keyboard.press(key)
    page.wait_for_function("() => review.player.still?.wipe")
    lit = cv2.resize(on_screen(page)[..., 0], (256, 144))[70:100] > 127
    assert lit[:, 68].all() and lit[:, 188].all()


def test_a_new_name_shows_only_with_its_picture_so_the_next_fix_is_taken(page, served):
    go(page, served, 11)
    held = []
    page.route(re.compile(r"/shots/.*/\d[^/]*\.js$"), lambda route: held.append(route))
    choose(page, "person1")
    page.fill("#name", "Ruby")
    page.keyboard.press("Enter")
    page.wait_for_function("() => review.player.shot.folder !== review.player.folder")
    assert page.locator("#chosen").inner_text() == "person1"
    page.unroute_all()
    expect(page.locator("#chosen")).to_have_text("Ruby")
    name(page, "person2", "Anna")


def test_a_drop_from_a_frame_is_undone_and_the_keys_stay_the_frames(page, served, store):
    go(page, served, 10)
    choose(page, "person1")
    page.locator("#other").focus()
    page.keyboard.press("ArrowLeft")
    showing(page, 9)
    page.check("#onward")
    page.click("#drop")
    expect(page.locator("#order li")).to_have_count(1)
    assert crossing(store).track(RED)["frame"].tolist() == [5, 6, 7, 8]
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#order li")).to_have_count(2)


def test_verdicts_reach_the_other_artist_the_status_and_the_markers(new_page, served, store, command, tmp_path):
    mine, theirs = new_page(), new_page()
    go(mine, served, 1), go(theirs, served, 6)
    expect(mine.locator("#meaning")).to_contain_text("The detector sees someone here who has no matte.")
    mine.keyboard.press("x")
    expect(mine.locator("#doubts .dismissed")).to_have_count(1)
    mine.keyboard.press("b")
    mine.keyboard.type("<b>too soft\n")
    expect(theirs.locator("#tally")).to_contain_text("1 sent back")

    choose(theirs, "person1")
    theirs.locator("#name").press_sequentially("Zo")
    go(mine, served, 6)
    name(mine, "person2", "Anna")
    expect(theirs.locator("#order")).to_contain_text("Anna")
    showing(theirs, 6)
    theirs.keyboard.type("e 2\n")
    expect(mine.locator("#order")).to_contain_text("Zoe 2")
    showing(mine, 6)

    mine.keyboard.press("y")
    expect(mine.locator("#shot-name")).not_to_contain_text("crossing")
    expect(theirs.locator("#verdict")).to_have_text("approved")
    for control in ("#drop", "#name", "#painting", "#tools [value=add]", "#fixes .link"):
        expect(theirs.locator(control).first).to_be_disabled()
    theirs.select_option("#filter", "sent back")
    expect(theirs.locator(".shot strong")).to_have_text(["missed"])

    shots = json.loads(command("status", store, "--json").out)["shots"]
    verdicts = [(one["locked"], one["sent_back"], one["dismissed"]) for one in shots]
    assert verdicts == [(False, "<b>too soft", 1), (False, None, 0), (True, None, 0)]

    def markers():
        timeline = otio.adapters.read_from_file(
            str(stereoroto.export(store, format="otio", output=tmp_path / "out").path)
        )
        return {marker.name for clip in timeline.find_clips() for marker in clip.markers}

    assert markers() >= {"approved", "sent back: <b>too soft", "dismissed: missed person"}
    theirs.click("#reopen")
    expect(theirs.locator("#verdict")).to_be_empty()
    assert "approved" not in markers()


def test_the_key_for_the_next_doubt_visits_those_that_start_together(page, tmp_path):
    film = make_store(tmp_path, shots=[("a", 9)], found=lambda at, labels: {} if at == 4 else faithful(at, labels))
    doubts, visited = film["a"].doubts, set()
    with serving(film.store.location) as served:
        go(page, served, 0)
        for _ in doubts:
            page.keyboard.press("d")
            visited.add(page.evaluate("review.details.doubts.indexOf(review.visited)"))
    assert len({one.first for one in doubts}) < len(doubts) == len(visited)


def test_a_click_is_shown_at_once_and_a_missed_person_is_accepted(page, served, store, scheduler):
    go(page, served, 1)
    page.keyboard.press("n")
    plain = on_screen(page).astype(int)
    for place in ((203, 86), (203, 40)):
        page.mouse.click(*to_page(page, *(ZOOM * at for at in place)))
        expect(page.locator("#apply")).to_be_enabled()
    page.evaluate("document.getElementById('proposal').hidden = true")
    lighter = cv2.resize((on_screen(page) - plain).sum(axis=2).astype(np.float32), (256, 144)) > 60
    assert lighter[truth(1) == GREEN].mean() > 0.8 and not Fixes(crossing(store).store).keys
    page.keyboard.press("Escape")

    page.dblclick("#accept")
    expect(page.locator("#standing")).to_have_text("Recomputing this shot…")
    expect(page.locator("#approve")).to_be_disabled()
    with engine(scheduler, None) as runner:
        served.recompute_next(runner, timeout=60)
    expect(page.locator("#order li")).to_have_count(2)
    expect(page.locator("#fixes li")).to_have_text("add a missed person on frame 1, left eyereached 0–2Undo")
    expect(page.locator("#doubts")).not_to_contain_text("missed person")


def test_a_fix_that_was_kept_before_a_restart_is_applied_and_a_stopped_server_is_named(page, store, scheduler):
    shot = crossing(store)
    add_fix(shot.store, shot.whole, FixBuilder(shot).name(RED, "Anna"))
    with serving(store) as served, engine(scheduler, None) as runner:
        go(page, served, 6)
        choose(page, "person2")
        page.fill("#name", "anna")
        page.keyboard.press("Enter")
        expect(page.locator("#notice")).to_contain_text("already has anna")
        page.click("#dismiss-notice")
        expect(page.locator("#notice")).to_be_hidden()
        served.recompute_next(runner, timeout=1)
        expect(page.locator("#order")).to_contain_text("Anna")
    expect(page.locator("#notice")).to_contain_text("The server has stopped")


def test_moved_footage_is_named_on_the_page_and_in_the_terminal(page, scheduler, tmp_path, capsys):
    film = make_store(tmp_path, shots=[("a", 2)])
    (tmp_path / "plates").rename(tmp_path / "moved")
    add_fix(
        film.store, film["a"].whole, *FixBuilder(film["a"]).paint(RED, 0, "left", np.uint8(255) * (truth(3) == RED))
    )
    with serving(film.store.location) as served, engine(scheduler, None) as runner:
        page.goto(served.url)
        expect(page.locator("#blank")).to_contain_text(str(tmp_path / "plates"))
        served.recompute_next(runner, timeout=1)
        expect(page.locator("#standing")).to_contain_text("could not be computed")
    lines = [line for line in capsys.readouterr().err.splitlines() if str(tmp_path / "plates") in line]
    assert any(line.startswith("a could not be recomputed") for line in lines) and len(lines) > 1


def test_a_narrow_window_an_empty_shot_a_reload_and_the_list_of_keys(new_page, served):
    page = new_page(1024, 700)
    go(page, served, 3)
    box = page.locator("#lanes").bounding_box()
    page.mouse.click(box["x"] + 0.8 * box["width"], box["y"] + 10)
    showing(page, 4)
    page.wait_for_url("**/#empty/4")
    page.reload()
    showing(page, 4)
    go(page, served, 7)
    assert page.locator("#shot-name").evaluate("title => title.scrollWidth <= title.clientWidth")
    page.keyboard.press("?")
    expect(page.locator("#keys")).to_be_visible()
    assert page.locator("#keys kbd").count() >= page.evaluate("Object.keys(review.keys.actions).length")
