"""Server CPU an answer, side by side."""

import statistics
from contextlib import ExitStack

from bench.dns import servers, work
from bench.dns.world import read_list

GROUPS = """
[[feeds]]
name = "adguard"
source = "adguard.txt"
[[groups]]
name = "kids"
clients = ["127.0.0.0/8"]
deny = ["games.example"]
safe_search = true
[[groups]]
name = "guests"
clients = ["192.168.9.0/24"]
feeds = ["two-million"]
"""
GROUPED = "lookfirst-groups"

# Title, work, the peers that can do it, and the peer and ratio of the final target.
ROWS = {
    "udp": ("UDP, cached", work.udp_cached, ("Unbound", "dnsdist", "dnsmasq", GROUPED), "Unbound", 1.0),
    "blocked": (
        "UDP, blocked, each name new",
        work.udp_blocked,
        ("Unbound", "dnsmasq", GROUPED),
        "Unbound",
        1.0,
    ),
    "tcp": ("TCP, cached", work.tcp_cached, ("Unbound", "dnsdist"), "dnsdist", 2.0),
    "dot": ("DoT, cached", work.dot_cached, ("Unbound", "dnsdist"), "dnsdist", 2.0),
    "doh": ("DoH, HTTP/2, cached", work.doh_cached, ("Unbound", "dnsdist", GROUPED), "Unbound", 0.8),
    "miss": ("Miss, unsigned", work.unsigned_misses, ("Unbound", GROUPED), "Unbound", 0.7),
    "signed": ("Miss, signed P-256", work.signed_misses, ("Unbound", GROUPED), "Unbound", 1.2),
    "mix": ("Realistic mix", work.mix, ("Unbound", GROUPED), "Unbound", None),
}
COLUMNS = ("lookfirst", "Unbound", "dnsdist", "dnsmasq", GROUPED)


def _start(world, name):
    if name == GROUPED:
        (world.folder / "adguard.txt").write_text(read_list("adblock/adguard2026_AdGuard_DNS_filter.txt.xz"))
        return servers.lookfirst(world, more=GROUPS, name=GROUPED)
    return getattr(servers, name.lower())(world)


def _microseconds(world, server, run, number):
    before = server.cpu_seconds()
    outcome = run(world, server, number)
    if outcome.lost > outcome.answered / 100:
        raise RuntimeError(f"{server.name} lost {outcome.lost} queries")
    return (server.cpu_seconds() - before) / outcome.answered * 1e6


def measure(world, rows):
    """Prints the table, and returns each row's speed as a multiple of its peer's."""
    ratios = {}
    with ExitStack() as stack:
        needed = {"lookfirst", *(peer for row in rows for peer in ROWS[row][2])}
        running = {name: stack.enter_context(_start(world, name)) for name in COLUMNS if name in needed}
        for server in running.values():
            work.warm(world, server)
        if "dnsdist" in running:
            work.warm_streams(world, running["dnsdist"])
        print(
            f"| CPU an answer, us | {' | '.join(COLUMNS)} | Speed | Target |\n|{'---|' * (len(COLUMNS) + 3)}"
        )
        for title, run, peers, rival, target in map(ROWS.get, rows):
            samples = {name: [] for name in ("lookfirst", *peers)}
            # Taking turns spreads the machine's drift over all of them.
            for number in range(work.ROUNDS):
                for name, taken in samples.items():
                    taken.append(_microseconds(world, running[name], run, number))
            cost = {name: statistics.median(taken) for name, taken in samples.items()}
            ratios[f"{title} (vs {rival})"] = ratio = cost[rival] / cost["lookfirst"]
            cells = " | ".join(f"{cost[name]:.1f}" if name in cost else "" for name in COLUMNS)
            print(
                f"| {title} | {cells} | {ratio:.2f}x {rival} | {f'{target}x' if target else ''} |", flush=True
            )
    return ratios
