"""Finding, running and stopping the outside programs that a hierarchy needs."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import dns.exception
import dns.message
import dns.query

PACKAGES = {"nsd": "nsd", "unbound": "unbound", "ldns-signzone": "ldnsutils"}
START_SECONDS = 60


def find(name):
    return shutil.which(
        name, path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin", "/usr/local/sbin"])
    )


def missing_packages():
    """The Debian packages that still have to be installed."""
    return [package for name, package in PACKAGES.items() if not find(name)]


def run(name, *arguments, cwd=None):
    done = subprocess.run([find(name) or name, *map(str, arguments)], cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{name} failed: {done.stderr}")
    return done.stdout


def is_free(host, port):
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.socket(family, socket.SOCK_DGRAM) as udp, socket.socket(family) as tcp:
        try:
            udp.bind((host, port))
            tcp.bind((host, port))
        except PermissionError:
            raise
        except OSError:
            return False
    return True


def free_port(host="127.0.0.1"):
    """A port that is free for both UDP and TCP."""
    while True:
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            probe.bind((host, 0))
            port = probe.getsockname()[1]
        if is_free(host, port):
            return port


@contextmanager
def daemon(name, config, host, port):
    """Run NSD or Unbound in the foreground, from the moment it answers until the block ends."""
    log = config.with_suffix(".log")
    with log.open("w") as output:
        process = subprocess.Popen(
            [find(name) or name, "-d", "-c", config],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not _answers(host, port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{name} did not start on {host} port {port}: {log.read_text()}")
        yield process
    finally:
        process.terminate()
        process.wait()


def _answers(host, port):
    # Both servers answer this by themselves, so it leaves a resolver's cache cold.
    query = dns.message.make_query("version.server.", "TXT", "CH")
    try:
        dns.query.udp(query, host, port=port, timeout=0.05)
    except (dns.exception.Timeout, OSError):
        return False
    return True
