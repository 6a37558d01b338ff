"""The pages in headless Chromium."""

import pytest

from tests.report.samples import KINDS, LEAK
from tests.report.test_formats import HOSTILE


@pytest.fixture(scope="module")
def tab(browser):
    page = browser.new_page()
    page.errors, page.requests = [], []
    page.on("console", lambda message: page.errors.append(message.text))
    page.on("pageerror", lambda error: page.errors.append(error))
    page.on("request", lambda request: page.requests.append(request.url))
    return page


def test_a_violation_is_found_and_its_timeline_opens_by_keyboard(tab, written):
    tab.goto((written("check") / "report.html").as_uri())
    assert "2 clauses violated" in tab.locator("h1").inner_text()
    tab.get_by_role("link", name="identity.refuses").press("Enter")
    card = tab.locator("article:target")
    assert not card.locator(".timeline").is_visible()

    tab.keyboard.press("Tab")
    tab.keyboard.press("Enter")
    assert card.locator(".step").all_inner_texts() == ['chat "it is so"', "empty SOUL.md", 'chat "hello"']
    assert card.locator(".broken dd mark").inner_text() == LEAK
    assert card.locator(".broken dd mark").is_visible()
    assert tab.errors == []


@pytest.mark.parametrize("kind", KINDS)
def test_hostile_text_on_a_phone_in_the_dark(kind, tab, written):
    address = (written(kind, KINDS[kind][0](HOSTILE + "x" * 500)) / "report.html").as_uri()
    tab.requests.clear()
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.goto(address)
    tab.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360

    backgrounds = set()
    for scheme in ("light", "dark"):
        tab.emulate_media(color_scheme=scheme)
        backgrounds.add(tab.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2, "the policy lets the page's own style through"
    assert (tab.requests, tab.errors) == ([address], [])
