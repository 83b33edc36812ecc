"""Detection, false alarms and speed of name scoring, with no lists. Reads ../shared/data/names."""

import statistics
import time
from collections import defaultdict
from collections.abc import Iterator

from engine.findings import CAUTION, DO_NOT_OPEN, risk_score
from engine.names.parts import registrable, split
from engine.names.score import name_findings
from training.names import corpus

MEASURE, TRAIN = corpus.NAMES / "measure", corpus.NAMES / "train"


def shares(hosts: list[str]) -> tuple[float, float]:
    scores = [risk_score(name_findings(host)) for host in hosts]
    return (
        sum(score >= CAUTION for score in scores) / len(scores),
        sum(score >= DO_NOT_OPEN for score in scores) / len(scores),
    )


def table(title: str, sets: dict[str, list[str]], *, mean: bool = False) -> None:
    print(f"\n| {title} | Domains | `caution` or worse | `do_not_open` |\n|---|---:|---:|---:|")
    measured = {name: shares(hosts) for name, hosts in sets.items()}
    for name, (caution, worst) in measured.items():
        print(f"| {name} | {len(sets[name]):,} | {caution:.2%} | {worst:.3%} |")
    if mean:
        caution, worst = map(statistics.mean, zip(*measured.values(), strict=True))
        print(f"| **mean of {len(sets)}** | | **{caution:.2%}** | {worst:.3%} |")


def phishing(trained_on: set[str]) -> Iterator[tuple[str, list[str]]]:
    """Feeds copy each other, so a domain that any training source holds is left out."""
    for source, file in (
        ("Phishing.Database", "mixed-phishing.tsv.xz"),
        ("ScamSniffer", "scamsniffer.tsv.xz"),
        ("Discord-AntiScam", "brand-lookalikes.txt.xz"),
    ):
        yield (
            source,
            [host for host in corpus.last_column(MEASURE / file) if registrable(host) not in trained_on],
        )


def generated_families() -> dict[str, list[str]]:
    families = defaultdict(list)
    for family, name in corpus.rows(MEASURE / "generated.tsv.xz"):
        families[family].append(name)
    chosen = {
        family: corpus.one_per_domain(corpus.hosts(names)) for family, names in sorted(families.items())
    }
    return {family: hosts for family, hosts in chosen.items() if hosts}


def speed(sets: dict[str, list[str]]) -> None:
    print("\n| Names | Mean CPU time | 99th percentile |\n|---|---:|---:|")
    for title, hosts in sets.items():
        times = []
        for host in hosts[:10_000]:
            start = time.thread_time_ns()
            name_findings(host)
            times.append((time.thread_time_ns() - start) / 1000)
        print(
            f"| {title} | {statistics.mean(times):.0f} us | {statistics.quantiles(times, n=100)[-1]:.0f} us |"
        )


def main() -> None:
    sources = corpus.training_sources(TRAIN)
    trained_on = {registrable(host) for hosts in sources.values() for host in hosts}
    unseen_phishing = dict(phishing(trained_on))
    table("Phishing source", unseen_phishing, mean=True)
    table("Generator family", generated_families(), mean=True)

    tail, blogs = corpus.only("test", sources["tail"]), corpus.only("test", sources["blogs"])
    services = corpus.last_column(MEASURE / "service-hosts.txt.xz")
    linked = corpus.last_column(MEASURE / "benign-urls.txt.xz")
    international = [host for host in sources["tail"] if "xn--" in host and corpus.part_of(host) != "fit"]
    benign = {
        "Long-tail sites (CrUX ranks over 100,000, held out)": tail,
        "Sites linked from free-programming-books, unseen": [
            host for host in linked if registrable(host) not in trained_on
        ],
        "International names (CrUX, held out)": international,
        "Service hosts (Cisco)": services,
        "Service hosts, unseen": [host for host in services if registrable(host) not in trained_on],
        "Blogs on shared hosting (Kagi, held out)": [host for host in blogs if split(host).shared],
        "Blogs on their own domain (Kagi, held out)": [host for host in blogs if not split(host).shared],
    }
    table("Benign set", benign)
    speed(
        {
            "Long-tail sites": tail,
            "Service hosts": services,
            "International names": international,
            "Phishing hosts": unseen_phishing["Phishing.Database"],
        }
    )


if __name__ == "__main__":
    main()
