"""The page at `/` in Chromium, and the server card."""

import json
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from tests import needs
from tests.front.clients import post_call

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    needs.namespace()
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=needs.program("chromium"))


@pytest.fixture
def page(browser, demo):
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        complaints = []
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("console", lambda message: "Content Security" in message.text and complaints.append(message))
        page.on("request", lambda sent: sent.url.startswith(demo.node.web_url) or complaints.append(sent))
        page.goto(demo.node.web_url)
        yield page
        assert not complaints


def try_link(page, link):
    page.get_by_label("Where does this link go?").fill(link)
    page.keyboard.press("Enter")


@pytest.mark.browser
def test_the_box_draws_the_chain_and_the_reasons(page, demo):
    try_link(page, demo.link("short.example", "/prize"))
    expect(page.locator("#verdict strong")).to_have_text("DANGEROUS")
    expect(page.locator("#hops li")).to_contain_text(["short.example", "tea.example", "malware.example"])
    expect(page.locator("#hops .badge")).to_have_text(["HTTP 302", "HTTP 302", "not requested"])
    expect(page.locator("#findings")).to_contain_text("sample-threat")
    assert page.locator("#result a").count() == 0

    try_link(page, demo.link("short.example", "/tea"))
    expect(page.locator("#verdict strong")).to_have_text("SAFE")
    expect(page.locator("#cleaned")).to_contain_text(f"(utm_source): {demo.link('tea.example', '/brewing')}")


@pytest.mark.browser
def test_markup_in_a_link_stays_text_and_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    try_link(page, "data:text/html,<img src=x><b>" + "long" * 40)
    expect(page.locator("#hops")).to_contain_text("<img src=x><b>")
    assert page.locator("#result img, #result b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.browser
def test_an_error_replaces_the_last_verdict(page, demo):
    try_link(page, demo.link("tea.example", "/brewing"))
    expect(page.locator("#verdict")).to_be_visible()
    try_link(page, "http://[")
    expect(page.locator("#message.bad")).to_contain_text("http://[")
    expect(page.locator("#verdict")).to_be_hidden()


@pytest.mark.browser
def test_a_remote_visitor_is_asked_for_a_key(page, demo):
    page.set_extra_http_headers({"X-Forwarded-For": "192.0.2.1"})
    page.reload()
    expect(page.locator("pre").first).to_contain_text("Bearer YOUR_KEY")
    try_link(page, "malware.example")
    expect(page.locator("#message")).to_have_text("This server needs an API key.")
    page.get_by_label("API key").fill(demo.key)
    try_link(page, "malware.example")
    expect(page.locator("#verdict strong")).to_have_text("DANGEROUS")


@pytest.mark.browser
def test_copied_set_up_works(page, demo):
    def copy(title):
        button = page.get_by_role("button", name=f"Copy: {title}", exact=True)
        button.click()
        expect(button).to_have_text("Copied")
        return page.evaluate("navigator.clipboard.readText()")

    def output_of(title):
        return subprocess.run(["sh", "-c", copy(title)], capture_output=True, text=True, check=True).stdout

    needs.program("dig")
    needs.program("curl")
    assert json.loads(copy("Cursor"))["mcpServers"]["lookfirst"] == {"url": f"{demo.node.web_url}/mcp"}
    assert copy("DNS over HTTPS") == demo.node.doh_url
    assert "NXDOMAIN" in output_of("DNS")
    assert json.loads(output_of("A script"))["verdict"]


def test_the_catalog_leads_to_the_card_and_the_card_to_the_server(web):
    (entry,) = web.get("/.well-known/ai-catalog.json").json()["entries"]
    reply = web.get(entry["url"])
    card = reply.json()
    assert reply.headers["content-type"] == entry["type"]
    assert card == web.get("/.well-known/mcp/server-card.json").json()
    assert 0 < len(card["description"]) <= 100
    (remote,) = card["remotes"]
    assert remote["url"] == str(post_call(web, "service_status").raise_for_status().url)
    assert not remote["headers"][0]["isRequired"]
