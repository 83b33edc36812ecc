"""Real clients against a real `lookfirst serve`, and our upstream code against real servers."""

import asyncio
import functools
import http.server
import json
import os
import socket
import subprocess
import threading
from types import SimpleNamespace

import pytest

from resolver.upstreams.pool import UpstreamPool
from tests import needs
from tests.hierarchy.fixtures import needs_hierarchy
from tests.hierarchy.programs import free_port
from tests.hierarchy.standard import standard_internet
from tests.hierarchy.zones import Zone
from tests.node import LOOKFIRST, Node
from tests.transports.http2 import get_path
from tests.transports.kit import MEDIA_TYPE, addresses_in, answer_text, ask, query, until


def output_of(*command, **options):
    return subprocess.run([str(word) for word in command], capture_output=True, timeout=150, **options).stdout


@pytest.fixture(scope="module")
def internet(tmp_path_factory):
    needs_hierarchy()
    site = Zone("site.example.", "www A 127.0.0.1\nwww AAAA ::1\nads A 127.0.0.1")
    with standard_internet(tmp_path_factory.mktemp("internet"), [site]) as running:
        yield running


@pytest.fixture(scope="module")
def node(internet, tmp_path_factory):
    """Two workers, with the certificate that `lookfirst cert` makes."""
    needs.namespace()
    secure, https = free_port(), free_port()
    settings = f"""
        {internet.settings}
        [listen]
        dns = ["127.0.0.77:53"]
        dot = ["127.0.0.1:{secure}", "[::1]:{secure}"]
        doq = ["127.0.0.1:{secure}", "[::1]:{secure}"]
        doh = ["https://127.0.0.1:{https}", "https://[::1]:{https}", "http://127.0.0.1:{free_port()}"]
        certificate = "cert.pem"
        private_key = "key.pem"
        workers = 2
        [filter]
        deny = ["ads.site.example"]
        rebind_allow = ["site.example"]
    """
    node = Node(tmp_path_factory.mktemp("node"), settings, web=False)
    made = json.loads(node.cli("cert", "--json", "dns.example").stdout)
    with node:
        yield SimpleNamespace(config=node.config, ca_file=made["authority"], secure=secure, https=https)


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
@pytest.mark.parametrize("transport", ["tls", "https", "https-get", "quic"])
def test_kdig(node, host, transport):
    port = node.https if "https" in transport else node.secure
    options = [f"@{host}", "-p", port, f"+tls-ca={node.ca_file}", "+tls-hostname=dns.example", "+time=20"]

    def kdig(name):
        return output_of(needs.program("kdig"), *options, f"+{transport}", "+dnssec", name, text=True)

    signed = kdig("www.signed.example")
    assert f";; {'QUIC' if transport == 'quic' else 'TLS'} session" in signed
    assert all(part in signed for part in ("192.0.2.2", " ad;", "PADDING", "Received 468 B"))
    assert "EDE: 15" in kdig("ads.site.example")
    assert "status: SERVFAIL" in kdig("www.forged.example")


@pytest.mark.parametrize("version", ["1.1", "2"])
@pytest.mark.parametrize("method", ["GET", "POST"])
def test_curl(node, version, method):
    packet = query("www.signed.example")
    request = [] if method == "GET" else ["--data-binary", "@-", "-H", f"content-type: {MEDIA_TYPE}"]
    url = f"https://127.0.0.1:{node.https}{get_path(packet) if method == 'GET' else '/dns-query'}"
    command = [needs.program("curl"), "-si", "--noproxy", "*", f"--http{version}", "--cacert", node.ca_file]
    head, _, body = output_of(*command, *request, url, input=packet).partition(b"\r\n\r\n")
    assert head.startswith(f"HTTP/{version} 200".encode())
    assert answer_text(body) == "192.0.2.2"


def test_h2load(node):
    url = f"https://127.0.0.1:{node.https}{get_path(query('large.signed.example', 'TXT'))}"
    report = output_of(needs.program("h2load"), "-n", 5000, "-c", 4, "-m", 100, "-W", 16, url, text=True)
    assert "5000 succeeded, 0 failed" in report


def with_resolv_conf(tmp_path, servers, *command):
    conf = tmp_path / "resolv.conf"
    conf.write_text("".join(f"nameserver {server}\n" for server in servers))
    script = 'mount --bind "$0" /etc/resolv.conf && exec "$@"'
    return [needs.program("unshare"), "-m", "sh", "-c", script, str(conf), *command]


@pytest.mark.parametrize("options", ["", "use-vc", "edns0 trust-ad"])
def test_glibc(node, tmp_path, options):
    def getent(name):
        command = with_resolv_conf(tmp_path, ["127.0.0.77"], needs.program("getent"), "ahosts", name)
        return subprocess.run(
            command, capture_output=True, text=True, env=os.environ | {"RES_OPTIONS": options}
        )

    found = getent("www.site.example").stdout
    assert {line.split()[0] for line in found.splitlines()} == {"127.0.0.1", "::1"}
    assert [getent(name).returncode for name in ("ads.site.example", "www.forged.example")] == [2, 2]


@pytest.mark.parametrize(
    ("servers", "status", "detail"),
    [
        (["127.0.0.77"], "ok", "uses lookfirst"),
        (["127.0.0.77", "127.0.0.78"], "warning", "may also ask 127.0.0.78"),
        (["127.0.0.78"], "warning", "does not use lookfirst"),
    ],
)
def test_doctor_tells_whether_the_machine_uses_lookfirst(node, tmp_path, servers, status, detail):
    command = with_resolv_conf(tmp_path, servers, *LOOKFIRST, "doctor", "--json", "--config", node.config)
    rows = {row["check"]: row for row in map(json.loads, output_of(*command).splitlines())}
    assert (rows["system"]["status"], detail in rows["system"]["detail"]) == (status, True)
    for check in ("port", "upstream", "clock", "validation", "certificate"):
        assert rows[check]["status"] == "ok", rows[check]


@pytest.fixture
def page(tmp_path):
    (tmp_path / "index.html").write_text("<p>served on loopback</p>")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


@pytest.mark.browser
def test_chromium_with_our_doh_as_its_only_resolver(node, page, tmp_path):
    """Upstream, both names lead to the page. The namespace has no other resolver that knows them."""
    database = tmp_path / "home/.pki/nssdb"
    database.mkdir(parents=True)
    certutil = [needs.program("certutil"), "-d", f"sql:{database}"]
    subprocess.run([*certutil, "-N", "--empty-password"], check=True)
    subprocess.run([*certutil, "-A", "-t", "C,,", "-n", "lookfirst", "-i", node.ca_file], check=True)
    profile = tmp_path / "profile"
    profile.mkdir()
    secure_dns = {"mode": "secure", "templates": f"https://127.0.0.1:{node.https}/dns-query"}
    (profile / "Local State").write_text(json.dumps({"dns_over_https": secure_dns}))

    def visit(name):
        options = ["--headless=new", "--no-sandbox", "--disable-gpu", "--no-proxy-server", "--dump-dom"]
        command = [
            needs.program("chromium"),
            *options,
            f"--user-data-dir={profile}",
            f"http://{name}:{page}/",
        ]
        environment = os.environ | {"HOME": str(tmp_path / "home")}
        done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=150)
        return done.stdout + done.stderr

    assert "served on loopback" in visit("www.site.example")
    blocked = visit("ads.site.example")
    assert "served on loopback" not in blocked
    assert "ERR_NAME_NOT_RESOLVED" in blocked or "DNS_PROBE" in blocked


@pytest.mark.parametrize("scheme", ["tcp", "tls", "https"])
async def test_unbound_as_the_upstream(internet, authority, scheme):
    port = free_port()
    options = f"""
        interface: 127.0.0.1@{port}
        {"" if scheme == "tcp" else f"{scheme}-port: {port}"}
        tls-service-key: "{authority.private_key}"
        tls-service-pem: "{authority.certificate}"
    """
    with internet.hierarchy.unbound(options=options):
        pool = UpstreamPool([f"{scheme}://127.0.0.1:{port}"], authority.ca_file)
        assert len((await ask(pool, "large.signed.example", 16)).answer[0].rdatas) == 12
        replies = await asyncio.gather(*(ask(pool, f"n{n}.wild.signed.example") for n in range(300)))
        pool.close()
    assert all(addresses_in(reply) == ["192.0.2.4"] for reply in replies)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


async def test_dnsdist_as_our_doh_upstream_and_as_a_proxy_in_front_of_us(serve, pool_of, authority, tmp_path):
    server = await serve(access={"trusted_proxies": ("127.0.0.2",), "proxy_protocol": True})
    port = free_port()
    config = tmp_path / "dnsdist.conf"
    config.write_text(f"""
        setSecurityPollSuffix("")
        setLocal("127.0.0.1:{free_port()}")
        addDOHLocal("127.0.0.1:{port}", "{authority.certificate}", "{authority.private_key}", "/dns-query")
        newServer({{address="127.0.0.1:{server.tcp}", source="127.0.0.2",
                    useProxyProtocol=true, tcpOnly=true}})
        getServer(0):setUp()
    """)
    command = [needs.program("dnsdist"), "--supervised", "--disable-syslog", "-C", config]
    dnsdist = await asyncio.create_subprocess_exec(*command, stdout=subprocess.DEVNULL)
    try:
        await until(lambda: is_listening(port))
        reply = await ask(pool_of(f"https://127.0.0.1:{port}"), "who.test", 16)
    finally:
        dnsdist.kill()
        await dnsdist.wait()
    assert reply.answer[0].rdatas[0][1:] == b"127.0.0.1 tcp"
