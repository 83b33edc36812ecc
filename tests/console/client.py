"""Using the console over HTTP, as a browser would."""

import html
import re

import httpx


def login(client, password):
    """Log an httpx client in, and return its session's CSRF token."""
    response = client.post("/admin/login", data={"password": password}, follow_redirects=False)
    assert response.status_code == 303, response.text
    return re.search('name="csrf" value="([0-9a-f]+)"', client.get("/admin").text)[1]


class Admin:
    """A logged-in visitor."""

    def __init__(self, client, password):
        self.client = client
        self.csrf = login(client, password)

    def page(self, path, **query):
        response = self.client.get("/admin" + path, params=query)
        assert response.status_code == 200, response.text
        return response.text

    def post(self, path, **form):
        return self.client.post("/admin" + path, data={"csrf": self.csrf, **form})

    def submit(self, path, **form):
        response = self.post(path, **form)
        assert response.status_code in (200, 303), response.text
        return response.text

    def refusal(self, path, **form):
        """The message shown for a form that must be refused."""
        response = self.post(path, **form)
        assert response.status_code == 400, response.status_code
        return html.unescape(re.search('role="alert">(.*?)</p>', response.text, re.S)[1])


def call_tool(node, key, tool="check_domain", **arguments):
    request = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": tool, "arguments": arguments},
    }
    headers = {"Authorization": f"Bearer {key}", "Accept": "application/json, text/event-stream"}
    return httpx.post(node.web_url + "/mcp", json=request, headers=headers, timeout=60)


def is_blocked(node, name, **options):
    return any(getattr(option, "code", None) == 15 for option in node.query(name, **options).options)
