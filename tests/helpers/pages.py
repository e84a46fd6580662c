"""Looking at the review page, and pointing at its picture."""

import cv2
import numpy as np
from playwright.sync_api import expect

_TO_PAGE = """(place) => {
    const { x, y } = document.getElementById("stage").getBoundingClientRect();
    return review.viewport.toStage(place).map((at, k) => at + [x, y][k]);
}"""


def showing(page, frame):
    """Wait until a frame of the shot's latest result is on the screen without loss."""
    expect(page.locator("#frame")).to_have_text(str(frame))
    page.wait_for_function(
        "() => review.player.still?.key === review.player.stillKey && review.player.folder === review.shot.folder"
    )
    expect(page.locator("#quality")).to_have_text("source")


def to_page(page, x, y):
    return page.evaluate(_TO_PAGE, [x, y])


def on_screen(page):
    """The picture, which must be wholly in view, as RGB."""
    corners = np.rint([to_page(page, 0, 0), to_page(page, *page.evaluate("review.shot.size"))]).astype(int)
    shown = cv2.imdecode(np.frombuffer(page.screenshot(), np.uint8), cv2.IMREAD_COLOR_RGB)
    return shown[slice(*corners[:, 1]), slice(*corners[:, 0])]
