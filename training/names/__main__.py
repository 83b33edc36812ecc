"""Rebuild engine/names/data/*.bin from the training names. Seeded: the same inputs give the same bytes."""

import random
import re
import zlib
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from engine.names import fingerprints
from engine.names.brands import built_in_brands
from engine.names.features import Features, features
from engine.names.lookalikes import Lookalikes
from engine.names.model import GENERATED_FILE, JUDGE_FILE, PHISHING_FILE
from engine.names.parts import registrable, split
from engine.names.reading import read_name
from training.names import corpus, generators
from training.names.fit import calibrated, fit, tabulate
from training.names.network import train_judge

# Each classifier's share of false alarms, set on long-tail sites that it was not fitted to. With the
# rules' they come to 0.45%, which leaves room for sampling error under the limit of 0.5%.
_PHISHING_FALSE_ALARMS = 0.0010
_GENERATED_FALSE_ALARMS = 0.0029
# The share of those sites that the linear model passes on to the network.
_SECOND_OPINIONS = 0.08
_MIN_OWNERS_OF_A_WORD = 2


def ordinary_words(hosts: Iterable[str]) -> list[str]:
    owners = defaultdict(set)
    for host in hosts:
        parts = split(host)
        for word in re.findall("[a-z]{4,}", host.removesuffix(parts.suffix)):
            owners[word].add(parts.registrable)
    return [word for word, domains in owners.items() if len(domains) >= _MIN_OWNERS_OF_A_WORD]


def made_up_names(real: dict[str, list[str]]) -> dict[str, list[str]]:
    rng = random.Random(0)
    tail, blogs = ([split(host) for host in real[source]] for source in ("tail", "blogs"))
    # As often as sites use them, then each country code and other root equally: malware likes odd registries.
    suffixes = [parts.suffix for parts in tail if not parts.shared]
    top_levels = sorted({suffix for suffix in suffixes if len(suffix) == 2} | {"bit", "onion"})
    suffixes += top_levels * (len(suffixes) // len(top_levels) // 2)
    labels = [parts.label for parts in tail + blogs if not parts.label.startswith("xn--")]
    words = [label for label in labels if label.isalpha() and 5 <= len(label) <= 10]
    known = [registrable(host) for host in real["owners"] + real["popular"]]
    return {
        # Ordinary labels moved to where phishing lives, so that no ending or platform condemns a name.
        "moved": [
            f"{rng.choice(rng.choice((tail, blogs))).label}.{split(host).suffix}"
            for host in rng.choices(real["validin"] + real["polkadot"], k=60_000)
        ],
        # Browsers' statistics hold no API or asset hosts, while phishing feeds hold many "mail." names.
        "services": [f"{generators.service_subdomain(rng)}.{rng.choice(known)}" for _ in range(30_000)]
        + [generators.service_name(rng, rng.choice(words)) for _ in range(10_000)]
        + [generators.cloud_name(rng, rng.choice(words)) for _ in range(10_000)],
        "generated": [generators.generated_name(rng, suffixes) for _ in range(720_000)],
    }


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=corpus.NAMES / "train")
    folder = parser.parse_args().folder

    sources = corpus.training_sources(folder)
    names = {source: corpus.only("fit", hosts) for source, hosts in sources.items()}
    words = ordinary_words(names["popular"] + names["tail"] + names["blogs"])
    fingerprints.WORDS_FILE.write_bytes(fingerprints.pack(words, fingerprints.WORD_BYTES))
    popular = (host.removeprefix("www.") for host in corpus.crux(folder, popular=True))
    fingerprints.POPULAR_FILE.write_bytes(fingerprints.pack(popular, fingerprints.POPULAR_BYTES))

    lookalikes = Lookalikes(built_in_brands())

    def seen(hosts: list[str]) -> Iterator[Features]:
        for name in map(read_name, hosts):
            imitation = lookalikes.strongest(name)
            yield features(name, imitation.finding if imitation else None)

    examples = {source: tabulate(seen(hosts)) for source, hosts in (names | made_up_names(names)).items()}
    importance = {"popular": 1, "tail": 1, "blogs": 2, "owners": 1, "moved": 0.6, "services": 1}
    benign = [(examples[source], False, weight) for source, weight in importance.items()]
    held_out = list(
        seen([host for host in corpus.only("calibrate", sources["tail"]) if not split(host).vetted])
    )

    phishing = [*benign, (examples["validin"], True, 0.5), (examples["polkadot"], True, 1.5)]
    generated = [*benign, (examples["generated"], True, 0.7)]
    screen = calibrated(fit(generated, rate=0.1), held_out, _SECOND_OPINIONS)
    real_texts = [
        text for source in ("popular", "tail", "blogs", "owners") for text in examples[source].texts
    ]
    judge = train_judge(
        generated, screen, held_out, _GENERATED_FALSE_ALARMS, screen_rate=0.1, real_texts=real_texts
    )
    for path, data in (
        (PHISHING_FILE, calibrated(fit(phishing, rate=0.07), held_out, _PHISHING_FALSE_ALARMS).to_bytes()),
        (GENERATED_FILE, screen.to_bytes()),
        (JUDGE_FILE, judge),
    ):
        packed = path.write_bytes(zlib.compress(data, 9))
        print(f"{path.name}: {len(data):,} bytes, {packed:,} packed")


if __name__ == "__main__":
    main()
