"""Twenty minutes of mixed queries and reloads, to see whether memory or descriptors creep."""

import random
import resource
import signal
import time

from bench.dns import load, servers, work
from bench.dns.world import cached_names
from tests.node import wait_until

MINUTES = 20
RELOADS_A_MINUTE = 2
PER_SECOND = 2000
PROCESSES = 3  # The supervisor, a worker and the front.
ADDRESS_SPACE_BYTES = 2 << 30


def measure(world):
    changing = world.folder / "changing.txt"
    changing.write_text("first.example\n")
    more = '[[feeds]]\nname = "changing"\nsource = "changing.txt"'
    generator = random.Random(1)
    print("| Minute | Answered | Lost | Reloads | Memory, MB | Descriptors |\n|---|---|---|---|---|---|")
    with servers.lookfirst(world, web=True, more=more) as server:
        work.warm(world, server)
        for pid in server.pids():
            resource.prlimit(pid, resource.RLIMIT_AS, (ADDRESS_SPACE_BYTES, ADDRESS_SPACE_BYTES))
        answered = 0
        for minute in range(1, MINUTES + 1):
            share = PER_SECOND * 60 // 4
            names = generator.choices(cached_names(), k=2 * share) + generator.choices(world.listed, k=share)
            names += [f"soak-{minute}-{number}.plain.example" for number in range(share)]
            generator.shuffle(names)
            queries = world.queries("soak", (f"{name} A" for name in names))
            mode = "udp" if minute % 2 else "tcp"
            started = load.start_dnsperf(server.port, queries, "-n", 1, "-Q", PER_SECOND, "-m", mode, "-c", 4)
            for number in range(RELOADS_A_MINUTE):
                changing.write_text("".join(f"n{n}.{minute}.{number}.example\n" for n in range(1000)))
                server.process.send_signal(signal.SIGHUP)
                time.sleep(60 / RELOADS_A_MINUTE)
            outcome = load.finish_dnsperf(started)
            answered += outcome.rcodes.get("NOERROR", 0) + outcome.rcodes.get("NXDOMAIN", 0)
            lost = minute * len(names) - answered
            # Sampled once the compiling child has gone.
            wait_until(lambda: len(server.pids()) == PROCESSES, 300)
            reloads = (world.folder / f"{server.name}.log").read_text().count("reloaded")
            cells = (minute, answered, lost, reloads, round(server.megabytes()), server.descriptors())
            print(f"| {' | '.join(f'{cell:,}' for cell in cells)} |", flush=True)
