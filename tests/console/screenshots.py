"""`python -m tests.console.screenshots FOLDER`: every page, empty and full, in light, dark and phone."""

import re
import sys
import tempfile
from pathlib import Path

import httpx
from playwright.sync_api import sync_playwright

from mcp_server.settings import DatabaseSettings
from mcp_server.store.database import Database
from tests import isolation, needs
from tests.console.client import Admin
from tests.console.conftest import PASSWORD
from tests.console.sample import add_traffic, add_usage
from tests.node import Node, wait_until

LOOKS = {"light": (1280, 800, "light"), "dark": (1280, 800, "dark"), "phone": (390, 800, "light")}
PAGES = ("", "/why", "/rules", "/live", "/feeds", "/groups", "/groups/edit", "/records", "/keys")
SETTINGS = """
filter.deny = ["telemetry.example"]
local.records = ["router.home.arpa. A 192.168.1.1"]
groups = [{name = "sandbox", clients = ["10.8.0.0/24"], allow_only = true}]
feeds = [
  {name = "ads", source = "list.txt"},
  {name = "trackers", source = "list.txt", category = "tracking"},
  {name = "threats", source = "threats.txt", category = "threat"},
]
"""


def shoot(browser, folder, label, url, session=None):
    for look, (width, height, scheme) in LOOKS.items():
        with browser.new_context(viewport={"width": width, "height": height}, color_scheme=scheme) as context:
            if session:
                context.add_cookies([{"name": "lookfirst_session", "value": session, "url": url}])
            page = context.new_page()
            page.goto(url)
            page.screenshot(path=folder / f"{look}-{label}.png", full_page=True)


def shoot_pages(browser, folder, prefix, node, admin, paths):
    for path in paths:
        label = prefix + re.sub(r"\W+", "-", path or "-overview")
        shoot(
            browser, folder, label, f"{node.web_url}/admin{path}", admin.client.cookies["lookfirst_session"]
        )


def main(folder, scratch, browser):
    with Node(scratch) as node, httpx.Client(base_url=node.web_url, timeout=60) as client:
        link = wait_until(lambda: re.search(r"http://\S+token=(\S+)", node.output()))
        shoot(browser, folder, "door-setup", link[0])
        shoot(browser, folder, "door-unset", node.web_url + "/admin")
        client.post("/admin/setup", data={"token": link[1], "password": PASSWORD, "again": PASSWORD})
        shoot(browser, folder, "door-login", node.web_url + "/admin")
        shoot(browser, folder, "door-spent", link[0])
        shoot_pages(browser, folder, "empty", node, Admin(client, PASSWORD), PAGES)

    (scratch / "list.txt").write_text("ads.example\npixel.example\nexample.com##.banner\n")
    (scratch / "threats.txt").write_text("malware.example\n")
    node.write(SETTINGS)
    add_traffic(node.state_dir, ["ads", "trackers", "threats"])
    with Database(DatabaseSettings(), node.state_dir) as database:
        keys = add_usage(database, ["Laptop agent", "Mail triage", "CI link check"], 9000, 20)
    with node, httpx.Client(base_url=node.web_url, timeout=60) as client:
        admin = Admin(client, PASSWORD)
        shoot_pages(browser, folder, "full", node, admin, ["?range=day"])
        admin.submit(
            "/groups/edit",
            name="kids",
            clients="192.168.1.32/28",
            safe_search="on",
            schedule="mon-fri 08:00-16:00",
        )
        admin.submit("/rules", action="allow", names="cdn.shop.example", group="kids")
        admin.submit("/rules", action="pause", duration="30m", group="kids")
        admin.submit("/records", name="nas.home.arpa", type="A", value="192.168.1.5")
        admin.submit("/feeds", name="office", source="http://127.0.0.1:9/list.txt")
        admin.submit(f"/keys/{keys[2].id}", action="disable")
        admin.submit("/live", minutes="15")
        for name in ("shop.example", "pixel.example", "router.home.arpa"):
            node.query(name)
        more = ["/why?name=cdn.ads.example", "/groups/edit?edit=kids", f"/keys/{keys[0].id}"]
        shoot_pages(
            browser,
            folder,
            "full",
            node,
            admin,
            [*(p for p in PAGES if p not in ("/why", "/groups/edit")), *more],
        )


if __name__ == "__main__":
    isolation.enter()
    needs.namespace()
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        main(
            Path(sys.argv[1]),
            Path(directory),
            playwright.chromium.launch(executable_path=needs.program("chromium")),
        )
