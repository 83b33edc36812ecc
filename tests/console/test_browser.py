"""The console in Chromium."""

import re

import pytest
from playwright.sync_api import expect, sync_playwright

from tests import needs
from tests.console.client import call_tool, is_blocked
from tests.console.conftest import PASSWORD, sample_node
from tests.node import wait_until

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)

MARKUP = '"><img src=x onerror=alert(1)>'


@pytest.fixture(scope="module")
def browser():
    needs.namespace()  # Chromium looks up its maker's names by itself.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=needs.program("chromium"))


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        yield page
    assert not faults


def go(page, link):
    page.get_by_role("link", name=link, exact=True).click()


def press(page, button):
    with page.expect_navigation():
        page.get_by_role("button", name=button, exact=True).click()


def log_in(page):
    expect(page.get_by_label("Password", exact=True)).to_be_focused()
    page.keyboard.type(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()


def test_from_the_set_up_link_to_a_used_key_and_an_unblocked_name(page, internet, tmp_path):
    with sample_node(tmp_path, internet) as node:
        link = wait_until(lambda: re.search(r"http://\S+/admin/setup\S+", node.output()))[0]
        page.goto(link)
        page.get_by_label("New password").fill(PASSWORD)
        page.get_by_label("The same again").fill(PASSWORD)
        press(page, "Set password")
        log_in(page)

        go(page, "Keys")
        page.get_by_label("Name", exact=True).fill("Laptop agent")
        press(page, "Create key")
        key = page.locator("#secret").inner_text()
        go(page, "Laptop agent")
        assert key not in page.content()
        expect(page.locator("#trend")).to_contain_text("No calls")

        answer = call_tool(node, key, domain_or_url="signed.example")
        assert answer.json()["result"]["structuredContent"]["verdict"] == "resolves"
        expect(page.locator("#trend svg")).to_have_attribute("aria-label", re.compile("Calls 1$"))
        assert page.locator("#trend rect.accent").bounding_box()["height"] > 20

        press(page, "Disable")
        assert call_tool(node, key, domain_or_url="signed.example").status_code == 401

        assert is_blocked(node, "www.signed.example")
        go(page, "Overview")
        expect(page.locator("#feeds")).to_contain_text("sample")
        go(page, "Why blocked?")
        page.get_by_label("Name, link or address").fill("https://www.signed.example/shop")
        press(page, "Explain")
        expect(page.locator("#result")).to_contain_text(re.compile("Blocked.*sample", re.S))
        press(page, "Allow for everyone")
        expect(page.locator("#result")).to_contain_text("Allowed")
        assert wait_until(lambda: node.query("www.signed.example").answer)[0][0].address == "192.0.2.2"

        assert page.goto(link).status == 403


def test_markup_shows_as_text_and_every_page_fits_a_phone(page, node, admin):
    rule = f"/{MARKUP.replace(' ', '.')}|^markup/"
    admin.submit("/groups/edit", name=MARKUP)
    admin.submit("/keys", name=MARKUP, tools="resolve", group=MARKUP)
    admin.submit("/feeds", name=MARKUP, source="http://127.0.0.1:9/")
    admin.submit("/rules", action="deny", names=rule)
    admin.submit("/records", name="markup.home.arpa", type="TXT", value="x" + MARKUP[1:])
    key_path = re.search(r'href="/admin(/keys/\w+)">&#34;&gt;&lt;img', admin.page("/keys"))[1]
    expected = {
        "": "Queries",
        "/keys": MARKUP,
        key_path: MARKUP,
        "/feeds": MARKUP,
        "/groups": MARKUP,
        f"/groups/edit?edit={MARKUP}": MARKUP,
        "/rules?find=img": rule,
        "/why?name=markup.example": rule,
        f"/why?name={MARKUP}": MARKUP,
        "/records": MARKUP[1:],
        "/live": "off",
    }
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(node.web_url + "/admin")
    log_in(page)
    try:
        for path, text in expected.items():
            page.goto(f"{node.web_url}/admin{path}")
            assert text in page.locator("main").inner_text(), path
            assert page.locator("main img").count() == 0, path
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
    finally:
        admin.submit("/feeds", remove=MARKUP)
