"""The main jobs, with real keys in Chromium."""

import errno
import os

import pytest
from playwright.sync_api import expect, sync_playwright

from ssvae.labeling.advice import Advice, Batch, Group, Guess, Suspect
from ssvae.labeling.state import key_of
from ssvae.labeling.store import Point

from ..test_report import CHROMIUM, MARKUP
from .conftest import trained_on

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium")
expect.set_options(timeout=60_000)

TEXTS = [f"text number {index}" for index in range(30)]
BLANK = [(text, "") for text in TEXTS]
KEYS = list(map(key_of, TEXTS))


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM).new_context()


@pytest.fixture
def visit(browser, serve):
    """Opens a session's page. It must meet no error, and ask no other site for anything."""
    errors = []

    def visited(session):
        address, page = serve(session)[0], browser.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda asked: asked.url.startswith(address) or errors.append(asked.url))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(address)
        page.wait_for_selector("main > *")
        return page

    yield visited
    for page in browser.pages:
        page.close()
    assert not errors


def press(page, keys, done):
    for key in keys.split():
        page.keyboard.press(key)
    expect(page.locator("#last")).to_have_text(done)


def test_labelling_by_keyboard_in_two_tabs(open_session, visit, tmp_path, monkeypatch):
    session, out = open_session(BLANK, {"bug": "", "ask": ""}), tmp_path / "out"
    session.hear(
        Advice([Batch(KEYS[at : at + 3], Guess(("ask",), ("ask", "bug"))) for at in (0, 3, 6)])
    )
    page = visit(session)
    press(page, "Shift+Digit2 Enter", "Labelled 2 texts as 'ask'")
    assert trained_on(out) == {TEXTS[0]: "ask", TEXTS[2]: "ask"}
    press(page, "ArrowRight", "Skipped 1 text")
    press(page, "1", "Labelled 3 texts as 'bug'")
    press(page, "ArrowLeft", "Skipped 1 text")
    page.reload()
    expect(page.locator(".text")).to_have_text(TEXTS[3:6])
    press(page, "t i p 2 Enter", "Labelled 3 texts as 'tip2'")
    page.get_by_label("Batches").click()
    expect(page.locator(".text")).to_have_text([TEXTS[6]])
    press(page, "Enter", "Labelled 1 text as 'ask'")

    expect(page.locator(".about")).to_contain_text("at random")
    expect(page.locator(".active")).to_have_count(0)
    text, other = page.inner_text(".text"), page.context.new_page()
    other.goto(page.url)
    expect(other.locator(".text")).to_have_text(text)
    press(other, "Enter b Enter", "Labelled 1 text as 'bug'")
    assert trained_on(out)[text] == "bug"
    expect(page.locator(".text")).to_have_text(other.inner_text(".text"))

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    page.keyboard.press("2")
    expect(page.locator("#problem")).to_contain_text("Not saved")
    expect(page.locator("#figures")).to_contain_text("7 of 30")


def test_from_groups_to_classes_that_are_changed_and_reviewed(open_session, visit, tmp_path):
    session, out = open_session(BLANK), tmp_path / "out"
    page = visit(session)
    session.hear([Group(name, [name], 0.5, KEYS[at : at + 3]) for at, name in ((0, "a"), (3, "b"))])
    page.get_by_label(TEXTS[1]).uncheck()
    page.get_by_label("A name for the class").first.focus()
    press(page, "Enter", "Labelled 2 texts as 'a'")
    press(page, "c Enter", "Labelled 3 texts as 'c'")

    page.get_by_role("link", name="Search").click()
    page.get_by_label("Words to find").fill("NUMBER 29")
    expect(page.locator(".text")).to_have_text([TEXTS[29]])
    press(page, "Enter Shift+Digit0 d Enter", "Labelled 1 text as 'd'")

    def change(row, action):
        page.locator(".classes li").nth(row).get_by_role("button", name=action).click()

    page.get_by_role("link", name="Classes").click()
    change(0, "Rename")
    press(page, "b Enter", "Renamed 'a' to 'b'")
    change(2, "Merge")
    change(2, "Merge")
    expect(page.locator("#last")).to_have_text("Merged 'd' into 'b'")
    suspects = [Suspect(KEYS[3], ("c",), ("b",))]
    session.hear(
        Advice(
            suspects=suspects, sides={"c": {KEYS[5]: 1}}, misfits=[Group("f", [], 0.1, KEYS[6:8])]
        )
    )
    change(1, "Split")
    expect(page.get_by_label(TEXTS[5])).to_be_checked()
    press(page, "e Enter", "Moved 1 text to 'e'")

    page.get_by_role("link", name="Review").click()
    page.get_by_role("button", name="Change to b").click()
    expect(page.locator(".suspects")).to_have_count(0)
    page.get_by_role("button", name="Label").click()
    expect(page.locator("#last")).to_have_text("Labelled 2 texts as 'f'")
    expected = dict(zip([0, 2, 3, 29, 4, 5, 6, 7], "bbbbceff", strict=True))
    assert trained_on(out) == {TEXTS[at]: name for at, name in expected.items()}

    for labels in (4, 8):
        session.hear(Advice(accuracy=Point(labels=labels, rows=4, value=0.8, low=0.5, high=0.9)))
    page.get_by_role("link", name="Finish").click()
    expect(page.locator("figcaption")).to_contain_text("80% with a 95% interval of 50% to 90%")
    page.get_by_role("button", name="Save the model").click()
    expect(page.locator("main")).to_contain_text("Stopped")


def test_many_classes_and_any_text_on_a_phone(open_session, visit, tmp_path):
    texts = [MARKUP, "שלום, עולם!", "x" * 500]
    classes = dict.fromkeys([MARKUP, *(f"class_{index}" for index in range(149))], MARKUP)
    session = open_session([(text, "") for text in texts], classes, multi_label=True)
    keys = list(map(key_of, texts))
    session.hear(Advice([Batch([key], Guess((MARKUP,), (MARKUP, "class_7"))) for key in keys]))
    session.hear([Group(MARKUP, [MARKUP], 1, keys)])
    page = visit(session)
    page.set_viewport_size({"width": 360, "height": 640})
    expect(page.locator(".text")).to_have_text(MARKUP)
    press(page, "2 1 s s Space 1 4 8 Enter Enter", "Labelled 1 text as 'class_7', 'class_148'")
    expect(page.locator(".text")).to_have_css("direction", "rtl")
    press(page, "0", "Labelled 1 text as no class")
    assert trained_on(tmp_path / "out") == {MARKUP: ("class_7", "class_148"), texts[1]: ()}
    screens = {"Groups": ".group", "Search": ".ticks", "Classes": ".classes li", "Label": ".single"}
    for name, part in screens.items():
        page.locator("nav").get_by_text(name).click()
        page.wait_for_selector(part)
        assert page.evaluate(
            "[...document.querySelectorAll('html, main')]"
            ".every((each) => each.scrollWidth <= each.clientWidth)"
        )
        expect(page.locator("main img, main script")).to_have_count(0)
