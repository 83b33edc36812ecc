"""Load generators. Every run is bounded, and aimed at loopback."""

import base64
import os
import re
import subprocess
from dataclasses import dataclass, field

import dns.message

SERVER_CORE, LOAD_CORE = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Outcome:
    answered: int
    lost: int
    per_second: float
    rcodes: dict[str, int] = field(default_factory=dict)
    latencies: list[float] = field(default_factory=list)


def start_dnsperf(port, queries, *options):
    # A file, since a full pipe would stall a verbose run.
    output = queries.with_suffix(".out").open("w+")
    command = ["dnsperf", "-s", "127.0.0.1", "-p", port, "-d", queries, "-t", 2, "-b", 2048, *options]
    return subprocess.Popen(list(map(str, command)), stdout=output, stderr=subprocess.STDOUT), output


def finish_dnsperf(started):
    process, output = started
    with output:
        process.wait(600)
        output.seek(0)
        text = output.read()
    if process.returncode:
        raise RuntimeError(text[-2000:])
    summary = text[text.rindex("\nStatistics:") :]
    codes = summary.partition("Response codes:")[2].partition("\n")[0]
    return Outcome(
        int(re.search(r"Queries completed: +(\d+)", summary)[1]),
        int(re.search(r"Queries lost: +(\d+)", summary)[1]),
        float(re.search(r"Queries per second: +([\d.]+)", summary)[1]),
        {code: int(count) for code, count in re.findall(r"([A-Z]+) (\d+)", codes)},
        [float(seconds) for seconds in re.findall(r"^> [A-Z]{2,} \S+ \S+ ([\d.]+)$", text, re.M)],
    )


def dnsperf(port, queries, *options):
    return finish_dnsperf(start_dnsperf(port, queries, *options))


def h2load(port, folder, names, requests):
    uris = folder / "doh.uris"
    with uris.open("w") as file:
        for name in names:
            query = base64.urlsafe_b64encode(dns.message.make_query(name, "A", id=0).to_wire()).rstrip(b"=")
            file.write(f"https://127.0.0.1:{port}/dns-query?dns={query.decode()}\n")
    command = [
        "h2load",
        "-i",
        uris,
        "-n",
        requests,
        "-c",
        8,
        "-m",
        16,
        "-H",
        "accept: application/dns-message",
    ]
    text = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=300, check=True
    ).stdout
    answered = int(re.search(r"status codes: (\d+) 2xx", text)[1])
    return Outcome(answered, requests - answered, float(re.search(r"([\d.]+) req/s", text)[1]))
