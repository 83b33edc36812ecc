"""The servers under test. Each has one worker on one core, and forwards to the loopback upstream."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import dns.message

from bench.dns.load import SERVER_CORE
from tests.hierarchy.programs import find, free_port

START_SECONDS = 300


@dataclass
class Server:
    name: str
    port: int = field(default_factory=free_port)
    dot_port: int = field(default_factory=free_port)
    doh_port: int = field(default_factory=free_port)
    web_port: int = field(default_factory=free_port)
    start_seconds: float = 0
    process: subprocess.Popen | None = None

    def pids(self):
        found = [self.process.pid]
        for pid in found:
            with suppress(OSError):
                found += map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
        return found

    def descriptors(self):
        total = 0
        for pid in self.pids():
            with suppress(OSError):
                total += len(os.listdir(f"/proc/{pid}/fd"))
        return total

    def cpu_seconds(self):
        total = 0
        for pid in self.pids():
            for task in Path(f"/proc/{pid}/task").glob("*/schedstat"):
                with suppress(OSError):
                    total += int(task.read_text().split()[0])
        return total / 1e9

    def megabytes(self):
        """The proportional set size of all its processes."""
        total = 0
        for pid in self.pids():
            with suppress(OSError, IndexError):
                total += int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
        return total / 1024


@contextmanager
def _running(server, world, command, probe, rcode, cores=(SERVER_CORE,)):
    log = world.folder / f"{server.name}.log"
    started = time.monotonic()
    with log.open("w") as output:
        command = ["taskset", "-c", ",".join(map(str, cores)), *map(str, command)]
        server.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        query = dns.message.make_query(probe, "A").to_wire()
        with socket.socket(type=socket.SOCK_DGRAM) as client:
            client.settimeout(0.01)
            while True:
                if server.process.poll() is not None or time.monotonic() > started + START_SECONDS:
                    raise RuntimeError(f"{server.name} did not start: {log.read_text()}")
                client.sendto(query, ("127.0.0.1", server.port))
                with suppress(TimeoutError):
                    if client.recv(512)[3] & 15 == rcode:
                        break
        server.start_seconds = time.monotonic() - started
        yield server
    finally:
        server.process.terminate()
        server.process.wait()


def lookfirst(world, *, encrypted=True, web=False, more="", name="lookfirst", cores=(SERVER_CORE,)):
    """Default settings but for addresses, the upstream and the list."""
    server = Server(name)
    listen = f'doh = ["http://127.0.0.1:{server.doh_port}"]'
    if encrypted:
        listen = f"""
            doh = ["https://127.0.0.1:{server.doh_port}"]
            dot = ["127.0.0.1:{server.dot_port}"]
            certificate = "cert.pem"
            private_key = "key.pem"
        """
    config = world.folder / f"{name}.toml"
    config.write_text(f"""
        state_dir = "{name}-state"
        [listen]
        dns = ["127.0.0.1:{server.port}"]
        web = {[f"http://127.0.0.1:{server.web_port}"] if web else []}
        {listen}
        {world.internet.settings}
        [[feeds]]
        name = "two-million"
        source = "list.txt"
        {more}
    """)
    program = [world.python, "-P", "-m", "lookfirst"]
    subprocess.run([*program, "why", "--config", config, "example"], check=True, stdout=subprocess.DEVNULL)
    return _running(server, world, [*program, "serve", "--config", config], world.listed[0], 3, cores)


def unbound(world):
    server = Server("Unbound")
    upstream = world.internet.upstream
    config = world.folder / "unbound.conf"
    config.write_text(f"""
        server:
            interface: 127.0.0.1@{server.port}
            interface: 127.0.0.1@{server.dot_port}
            interface: 127.0.0.1@{server.doh_port}
            tls-port: {server.dot_port}
            https-port: {server.doh_port}
            tls-service-pem: "{world.folder}/cert.pem"
            tls-service-key: "{world.folder}/key.pem"
            outgoing-interface: 127.0.0.1
            do-ip6: no
            do-not-query-localhost: no
            trust-anchor: "{world.internet.hierarchy.anchor}"
            trust-anchor-signaling: no
            msg-cache-size: 32m
            rrset-cache-size: 32m
            so-rcvbuf: 4m
            username: ""
            chroot: ""
            pidfile: ""
            use-syslog: no
            include: "{world.folder}/unbound.list"
        forward-zone:
            name: "."
            forward-addr: {upstream.host}@{upstream.port}
    """)
    (world.folder / "unbound.list").write_text(
        "".join(f'local-zone: "{n}" always_nxdomain\n' for n in world.listed)
    )
    return _running(server, world, [find("unbound"), "-d", "-c", config], world.listed[0], 3)


def dnsdist(world):
    """A cache and nothing more: it has no list and does not validate."""
    server = Server("dnsdist")
    upstream = world.internet.upstream
    files = f'"{world.folder}/cert.pem", "{world.folder}/key.pem"'
    config = world.folder / "dnsdist.conf"
    config.write_text(f"""
        setSecurityPollSuffix("")
        setLocal("127.0.0.1:{server.port}", {{maxInFlight=64}})
        addTLSLocal("127.0.0.1:{server.dot_port}", {files}, {{maxInFlight=64}})
        addDOHLocal("127.0.0.1:{server.doh_port}", {files}, "/dns-query")
        newServer({{address="{upstream.host}:{upstream.port}", checkName="example."}})
        getPool(""):setCache(newPacketCache(100000))
    """)
    command = [find("dnsdist"), "--supervised", "--disable-syslog", "-C", config]
    return _running(server, world, command, "host0.plain.example", 0)


def dnsmasq(world):
    """It does not validate here."""
    server = Server("dnsmasq")
    upstream = world.internet.upstream
    config = world.folder / "dnsmasq.conf"
    config.write_text(
        f"port={server.port}\nlisten-address=127.0.0.1\nbind-interfaces\nno-resolv\nno-hosts\ncache-size=10000\n"
        f"server={upstream.host}#{upstream.port}\n" + "".join(f"local=/{name}/\n" for name in world.listed)
    )
    command = [find("dnsmasq"), "-k", "-C", config, "--pid-file", "--log-facility=-"]
    return _running(server, world, command, world.listed[0], 3)
