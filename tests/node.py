"""A real `lookfirst serve` on free loopback ports."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import tomllib
from pathlib import Path
from urllib.parse import urlsplit

import dns.message
import dns.query

from tests.hierarchy.programs import free_port

LOOKFIRST = [sys.executable, "-m", "lookfirst"]
# Nothing listens on the discard port, so a node that was given no upstream reaches none.
NO_UPSTREAM = ["udp://127.0.0.1:9"]


def wait_until(condition, seconds=30):
    """Poll until `condition` gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


class Node:
    """Whatever `settings` leaves out gets a loopback value, never the product's public default."""

    def __init__(self, directory, settings="", *, web=True, environment=None, prefix=()):
        self.directory = Path(directory)
        self.directory.mkdir(parents=True, exist_ok=True)
        self.config = self.directory / "lookfirst.toml"
        self.environment = {**os.environ, **(environment or {})}
        self.process = None
        self._prefix = list(prefix)
        self._log = self.directory / "serve.log"
        self._listen = {
            "dns": [f"127.0.0.1:{free_port()}"],
            "doh": [f"http://127.0.0.1:{free_port()}"],
            "web": [f"http://127.0.0.1:{free_port()}"] if web else [],
        }
        self.write(settings)

    def write(self, settings):
        data = {"state_dir": "state", "feeds": [], **tomllib.loads(settings)}
        data["listen"] = listen = {**self._listen, **data.get("listen", {})}
        data["upstream"] = {"servers": NO_UPSTREAM, "bootstrap": [], **data.get("upstream", {})}
        self.config.write_text("".join(f"{key} = {_toml(value)}\n" for key, value in data.items()), "utf-8")
        self.state_dir = self.directory / data["state_dir"]
        self.dns_port = int(listen["dns"][0].rpartition(":")[2]) if listen["dns"] else None
        self.doh_url = listen["doh"][0] + "/dns-query" if listen["doh"] else None
        self.web_url = listen["web"][0] if listen["web"] else None

    def start(self):
        with self._log.open("ab") as log:
            seen = len(self.output())
            self.process = subprocess.Popen(
                [*self._prefix, *LOOKFIRST, "serve", "--config", self.config],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self.environment,
            )
        try:
            wait_until(lambda: self._alive() and "lookfirst is serving" in self.output()[seen:], 150)
            wait_until(lambda: self._alive() and self._front_listens(), 90)
        except BaseException:
            self.stop()
            raise
        return self

    def _alive(self):
        assert self.process.poll() is None, f"serve ended with {self.process.returncode}:\n{self.output()}"
        return True

    def _front_listens(self):
        if self.web_url is None:
            return True
        with socket.socket() as probe:
            url = urlsplit(self.web_url)
            return probe.connect_ex((url.hostname.replace("0.0.0.0", "127.0.0.1"), url.port)) == 0

    def stop(self):
        """Returns the exit status."""
        self.process.terminate()
        try:
            return self.process.wait(30)
        except subprocess.TimeoutExpired:
            self.process.kill()
            raise

    __enter__ = start

    def __exit__(self, *_):
        self.stop()

    def output(self):
        return self._log.read_text() if self._log.exists() else ""

    def children(self, name=""):
        """Process IDs, of all children or of those called `name`, such as "worker"."""
        pid = self.process.pid
        found = []
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            try:
                title = Path(f"/proc/{child}/comm").read_text() + Path(f"/proc/{child}/cmdline").read_text()
            except OSError:
                continue
            if not name or f"lf-{name}" in title or f"lookfirst.{name}" in title:
                found.append(int(child))
        return found

    def query(self, name, record_type="A", *, tcp=False, source=None, timeout=10, **options):
        """A dnspython message. `options` go to `make_query`; EDNS is on unless they say otherwise."""
        query = dns.message.make_query(name, record_type, **{"use_edns": 0, **options})
        send = dns.query.tcp if tcp else dns.query.udp
        return send(query, "127.0.0.1", port=self.dns_port, timeout=timeout, source=source)

    def cli(self, *arguments, **options):
        """Run a command with this node's settings, and return the CompletedProcess."""
        environment = {**self.environment, "LOOKFIRST_CONFIG": str(self.config)}
        command = [*LOOKFIRST, *map(str, arguments)]
        return subprocess.run(
            command, capture_output=True, text=True, env=environment, timeout=150, **options
        )

    def reload(self, settings=None):
        """Send SIGHUP, with new settings if given, and wait. Returns whether they were put in force."""
        if settings is not None:
            self.write(settings)
        seen = len(self.output())
        self.process.send_signal(signal.SIGHUP)
        wait_until(lambda: any(word in self.output()[seen:] for word in ("reloaded", "stay in force")), 150)
        return "reloaded" in self.output()[seen:]
