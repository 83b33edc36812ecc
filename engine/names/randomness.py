"""A second opinion on names that the linear model finds at all random.

A sum cannot tell that one real word outweighs a jumble beside it, or that the same evidence means less in
a short name. A small network over the sum's parts and the label's spelling can.
"""

import re
import struct
from collections.abc import Sequence
from math import log
from operator import mul
from string import ascii_lowercase, digits

from engine.names.features import GRAM_SIZES, Features

# Letters, any digit, any other character, and the label's edge.
SYMBOLS = 29
INPUTS = 25
HIDDEN = 16
ORDER = 4
UNITS_PER_NAT = 4

_CODES = dict(zip(ascii_lowercase, range(26), strict=True)) | dict.fromkeys(digits, 26) | {"^": 28, "$": 28}
_TO_CODES = bytes(_CODES.get(chr(byte), 27) for byte in range(256))
_VOWEL_RUNS = re.compile("[aeiouy]+")
_DIGIT_RUNS = re.compile("[0-9]+")
_WINDOW = 5
# The hidden units' rows, then the output's. Each ends in its bias.
_NETWORK = struct.Struct(f"<{HIDDEN * (INPUTS + 1) + HIDDEN + 1}f")


def places(text: str) -> list[int]:
    """Where each character, given the three before it, is in the table of surprises."""
    place, size = 0, SYMBOLS**ORDER
    codes = f"^^{text}".encode().translate(_TO_CODES)
    return [place := (place * SYMBOLS + code) % size for code in codes][ORDER - 1 :]


def measurements(seen: Features, contributions: Sequence[int], surprises: bytes) -> list[float]:
    """The network's inputs. `contributions` are the linear model's, one for each slot."""
    label = seen.text[1:-1]
    length = len(label) or 1
    by_size, start = [], 0
    for size in GRAM_SIZES:
        end = start + max(0, len(seen.text) - size + 1)
        by_size.append(contributions[start:end])
        start = end
    surprise = [surprises[place] for place in places(seen.text)]
    stretches = [sum(surprise[at : at + _WINDOW]) for at in range(max(1, len(surprise) - _WINDOW + 1))]
    vowels, numbers = _VOWEL_RUNS.findall(label), _DIGIT_RUNS.findall(label)
    return [
        *map(sum, by_size),
        min(by_size[-2], default=0),
        min(by_size[-1], default=0),
        sum(contributions[start:]),
        sum(contributions) / length,
        log(length),
        length,
        sum(surprise),
        sum(surprise) / len(surprise),
        min(stretches),
        stretches[0],
        stretches[-1],
        len(set(label)) / length,
        len(vowels) / length,
        sum(map(len, vowels)) / length,
        length - 2 * len(vowels),
        len(numbers),
        label[-1:].isdigit(),
        sum(map(len, numbers)) / length,
        "-" in label,
        max(label, default="a") <= "f",
    ]


class Judge:
    def __init__(self, data: bytes) -> None:
        numbers = _NETWORK.unpack_from(data)
        width = INPUTS + 1
        self._hidden = [numbers[unit * width : (unit + 1) * width] for unit in range(HIDDEN)]
        *self._output, self._bias = map(float, numbers[HIDDEN * width :])
        self._surprises = data[_NETWORK.size :]

    def margin(self, seen: Features, contributions: Sequence[int]) -> float:
        """Above zero, the name is flagged."""
        inputs = [*map(float, measurements(seen, contributions, self._surprises)), 1.0]
        active = [max(0.0, sum(map(mul, row, inputs))) for row in self._hidden]
        return float(sum(map(mul, self._output, active)) + self._bias)


def pack(network: Sequence[float], surprises: bytes) -> bytes:
    return _NETWORK.pack(*network) + surprises
