"""A client that keeps asking while a test disturbs the server."""

import threading
import time
from collections import Counter
from contextlib import contextmanager

import dns.exception

from tests.resolver.rig import rcode


@contextmanager
def steady_queries(node, name):
    """Yields a count of outcomes: rcodes, and "lost"."""
    outcomes = Counter()
    done = threading.Event()

    def ask():
        while not done.is_set():
            try:
                outcomes[rcode(node.query(name, timeout=5))] += 1
            except (dns.exception.Timeout, OSError):
                outcomes["lost"] += 1
            time.sleep(0.005)

    thread = threading.Thread(target=ask)
    thread.start()
    try:
        yield outcomes
    finally:
        done.set()
        thread.join()
