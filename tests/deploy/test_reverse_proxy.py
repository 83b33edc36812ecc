"""deploy/nginx, run for real."""

import ssl
import subprocess

import dns.message
import httpx
import trustme

from tests import needs
from tests.hierarchy.programs import free_port, is_free
from tests.node import Node, wait_until

EXAMPLE = needs.ROOT / "deploy/nginx"
GROUP = '[[groups]]\nname = "kids"\nclients = ["127.0.0.7"]\ndeny = ["games.test"]\n'


def test_doh_and_mcp_share_one_name_and_the_console_stays_off_it(tmp_path):
    nginx, port = needs.program("nginx"), free_port()
    authority, context = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(context)
    certificate = authority.issue_cert("127.0.0.1")
    certificate.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    certificate.private_key_pem.write_to_path(tmp_path / "key.pem")
    with Node(tmp_path, (EXAMPLE / "lookfirst.toml").read_text() + GROUP) as node:
        site = (EXAMPLE / "lookfirst.conf").read_text().replace("/etc/lookfirst", str(tmp_path))
        site = site.replace("127.0.0.1:8053", httpx.URL(node.doh_url).netloc.decode())
        site = site.replace("127.0.0.1:8054", httpx.URL(node.web_url).netloc.decode())
        site = site.replace("listen 443", f"listen 127.0.0.1:{port}").replace("[::]:443", f"[::1]:{port}")
        scratch = "".join(
            f"{kind}_temp_path {tmp_path};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        config = tmp_path / "nginx.conf"
        config.write_text(
            f"daemon off; master_process off; pid {tmp_path}/pid; events {{}} http {{ {scratch}\n{site} }}"
        )
        key = node.cli("keys", "create", "agent", "--json").stdout.split('"key": "')[1].split('"')[0]
        proxy = subprocess.Popen([nginx, "-e", "stderr", "-c", config])
        try:
            wait_until(lambda: not is_free("127.0.0.1", port))
            with httpx.Client(
                base_url=f"https://127.0.0.1:{port}",
                transport=httpx.HTTPTransport(verify=context, local_address="127.0.0.7"),
                headers={"host": "dns.example", "x-forwarded-for": "127.0.0.1", "x-real-ip": "127.0.0.1"},
            ) as client:
                query = dns.message.make_query("games.test", "A", use_edns=0).to_wire()
                reply = client.post(
                    "/dns-query", content=query, headers={"content-type": "application/dns-message"}
                )
                assert dns.message.from_wire(reply.content).extended_errors()[0].text == "deny: group kids"
                params = {"name": "check_domain", "arguments": {"domain_or_url": "blocked.lookfirst.test"}}
                call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
                assert client.post("/mcp", json=call).status_code == 401
                answer = client.post("/mcp", json=call, headers={"authorization": f"Bearer {key}"}).json()
                assert answer["result"]["structuredContent"]["verdict"] == "blocked"
                paths = ("/", "/admin/static/base.css", "/admin/login", "/metrics")
                assert [client.get(path).status_code for path in paths] == [200, 200, 404, 404]
        finally:
            proxy.terminate()
            proxy.wait()
