import random
import string

from hypothesis import given
from hypothesis import strategies as st

from engine.names.features import features
from engine.names.randomness import INPUTS, ORDER, SYMBOLS, measurements, places
from engine.names.reading import read_name
from engine.names.score import name_findings


def looks_generated(host):
    return any(finding.code == "generated_name" for finding in name_findings(host))


@given(st.text(string.ascii_lowercase + string.digits + "-_", min_size=1, max_size=63))
def test_every_label_gives_the_network_all_its_inputs(label):
    seen = features(read_name(f"{label}.com"), None)
    assert len(measurements(seen, [0] * len(seen.slots), bytes(SYMBOLS**ORDER))) == INPUTS


def test_a_character_is_placed_by_the_three_before_it():
    first, second = places("^abcde$"), places("^zbcde$")
    assert [a == b for a, b in zip(first, second, strict=True)] == [False] * 4 + [True] * 2


def test_long_pronounceable_nonsense_looks_generated():
    rng = random.Random(3)
    labels = [
        "".join(rng.choice("bdfghjklmnprstvz") + rng.choice("aeiou") for _ in range(7)) for _ in range(200)
    ]
    assert sum(looks_generated(f"{label}.net") for label in labels) >= 160


def test_initials_beside_a_word_do_not_look_generated():
    rng = random.Random(3)
    trades = ("plumbing", "consulting", "photography", "logistics")
    labels = ["".join(rng.choices(string.ascii_lowercase, k=3)) + rng.choice(trades) for _ in range(200)]
    assert not [label for label in labels if looks_generated(f"{label}.com")]
