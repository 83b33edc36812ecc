import re

import dns.message
import httpx

from mcp_server.keys import TOOLS
from tests.console.client import Admin, call_tool
from tests.console.conftest import ENVIRONMENT, OWNER_KEY, PASSWORD, sample_node

CLIENT = "127.183.21.254"
MARK = "privatemark"


def test_nothing_private_reaches_the_state_folder_the_database_or_the_log(internet, tmp_path):
    node = sample_node(tmp_path, internet, environment=ENVIRONMENT)
    transport = httpx.HTTPTransport(local_address=CLIENT)
    with node, httpx.Client(base_url=node.web_url, transport=transport, timeout=60) as client:
        client.post("/admin/login", data={"password": f"mistyped {MARK}"})
        admin = Admin(client, PASSWORD)
        key = re.search("lf_[^<]+", admin.submit("/keys", name="searched-for", tools=TOOLS))[0]
        token = re.search("/dns-query/([^<]+)", admin.submit("/groups/edit", name="g", token="new"))[1]
        admin.submit("/live", minutes="5")
        zones = ("wild.signed.example", "ads.wild.signed.example", "wild.forged.example", "example")
        for name in (f"{MARK}.{zone}" for zone in zones):
            node.query(name, source=CLIENT)
            node.query(name, "TXT", source=CLIENT, tcp=True)
            query = dns.message.make_query(name, "AAAA").to_wire()
            client.post(
                f"{node.doh_url}/{token}", content=query, headers={"Content-Type": "application/dns-message"}
            )
            assert MARK in call_tool(node, key, domain_or_url=name).text
            assert MARK in admin.page("/why", name=name)
        # These names are blocked or do not exist, so nothing is requested.
        link = f"https://{MARK}.ads.example/{MARK}?q={MARK}"
        assert MARK in call_tool(node, key, "check_text", text=f"see {link}").text
        assert MARK in call_tool(node, key, "check_url", url=link).text
        assert (
            MARK in client.post("/check", json={"url": link}, headers={"Authorization": f"Bearer {key}"}).text
        )
        assert call_tool(node, f"wrong-{MARK}", domain_or_url="x.example").status_code == 401
        page = admin.page("/live")
        assert MARK in page and CLIENT in page
        admin.page("")
        while_running = everything_written(node)
        secrets = [
            MARK,
            CLIENT,
            key,
            token,
            PASSWORD,
            OWNER_KEY,
            client.cookies["lookfirst_session"],
            admin.csrf,
        ]

    written = while_running + everything_written(node)
    assert b"searched-for" in written and b"check_text" in written, "the search reads the database"
    assert [secret for secret in secrets if secret.lower().encode() in written] == []
    assert bytes(map(int, CLIENT.split("."))) not in written


def everything_written(node):
    files = [path for path in node.state_dir.rglob("*") if path.is_file() and path.suffix != ".part"]
    return b"\n".join([node.output().encode(), *(path.read_bytes() for path in files)]).lower()
