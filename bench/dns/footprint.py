"""Memory, start-up time and reloads, with two million names."""

import signal
import statistics
import time

from bench.dns import load, servers, work

STARTS = 3


def _fill_cache(world, server):
    """More names than 64 MB holds."""
    queries = world.queries("fill", (f"fill{number}.plain.example A" for number in range(100_000)))
    load.dnsperf(server.port, queries, "-n", 1)


def _lost_in_reload(world, server):
    queries = world.queries("reload", (f"{name} A" for name in world.listed[:2000]))
    started = load.start_dnsperf(server.port, queries, "-l", 6, "-Q", 5000, "-q", 20_000)
    time.sleep(1)
    server.process.send_signal(signal.SIGHUP)
    outcome = load.finish_dnsperf(started)
    return f"{outcome.lost} of {outcome.lost + outcome.answered}"


def measure(world):
    starters = {
        "lookfirst": lambda: servers.lookfirst(world, encrypted=False),
        "Unbound": lambda: servers.unbound(world),
        "dnsmasq": lambda: servers.dnsmasq(world),
    }
    megabytes, seconds = {}, {}
    print("| | Memory, MB | With a full cache | Start, s | Lost in a reload |\n|---|---|---|---|---|")
    for name, start in starters.items():
        starts = []
        for _ in range(STARTS - 1):
            with start() as server:
                starts.append(server.start_seconds)
        with start() as server:
            seconds[name] = statistics.median([*starts, server.start_seconds])
            work.warm(world, server)
            for number in range(200_000 // work.BLOCKED_A_ROUND):
                work.udp_blocked(world, server, number)
            megabytes[name] = server.megabytes()
            _fill_cache(world, server)
            full = server.megabytes()
            # dnsmasq does not read its list again on SIGHUP.
            lost = "" if name == "dnsmasq" else _lost_in_reload(world, server)
        print(f"| {name} | {megabytes[name]:.0f} | {full:.0f} | {seconds[name]:.2f} | {lost} |", flush=True)
    return {
        "Memory (vs dnsmasq)": megabytes["dnsmasq"] / megabytes["lookfirst"],
        "Start-up (vs dnsmasq)": seconds["dnsmasq"] / seconds["lookfirst"],
    }
