"""Made-up names: the kinds that malware generates, and the kinds that service operators coin."""

# Word lists read best as running text.
# ruff: noqa: SIM905

import random
from collections.abc import Sequence
from string import ascii_lowercase, digits

_VOWELS = "aeiou"
_CONSONANTS = "".join(letter for letter in ascii_lowercase if letter not in _VOWELS)
_ONSETS = [*_CONSONANTS, *"bl br ch cl cr dr fl fr gl gr kr ph pl pr qu sc sh sk sl sn sp st th tr".split()]
_NUCLEI = [*_VOWELS * 3, *"y ai au ea ee ei ia ie io oa oo ou ue".split()]
_CHEAP_SUFFIXES = (
    "com com com com net net org info biz ru cc top xyz eu in pw su me co tk online ddns.net".split()
)
_SERVICE_WORDS = """
    api cdn static img images assets media edge app apps www2 m mail smtp webmail auth login sso id secure
    accounts sync match pixel track tracking events log logs metrics telemetry analytics stats ads ad rtb
    bid tag js sdk config update updates download dl push ws gateway gw prod production stage us eu ap
    east west us-east-1 eu-west-1 global client device data collector ingest ocsp crl ntp time ns1 ns2 lb
    node web cloud service services content video
""".split()
_CLOUDS = """
    s3.amazonaws.com s3.us-east-1.amazonaws.com blob.core.windows.net azurewebsites.net appspot.com
    herokuapp.com firebaseio.com storage.googleapis.com sharepoint.com
""".split()
_SERVICE_ENDINGS = "cdn img static api srv svc dns ads net edge lb".split()


def _length(rng: random.Random) -> int:
    return rng.choice((rng.randint(6, 10), rng.randint(8, 12), rng.randint(10, 20), rng.randint(16, 34)))


def _letters(rng: random.Random) -> str:
    return "".join(rng.choices(ascii_lowercase[: rng.choice((26, 26, 25))], k=_length(rng)))


def _uneven_letters(rng: random.Random) -> str:
    """Weak random number generators reach only part of the alphabet."""
    return "".join(rng.choices(rng.sample(ascii_lowercase, rng.randint(10, 22)), k=max(10, _length(rng))))


def _letters_and_digits(rng: random.Random) -> str:
    alphabet = ascii_lowercase + rng.choice((digits, digits, "234567"))
    return "".join(rng.choices(alphabet, k=max(8, _length(rng))))


def _hexadecimal(rng: random.Random) -> str:
    return "".join(rng.choices("0123456789abcdef", k=rng.choice((8, 10, 12, 16, 20, 32))))


def _pronounceable(rng: random.Random) -> str:
    vowels, slip = _VOWELS + rng.choice(("", "y")), rng.choice((0, 0.15, 0.3))
    label, vowel = "", rng.random() < 0.3
    for _ in range(max(7, min(18, _length(rng)))):
        label += rng.choice(vowels if vowel else _CONSONANTS)
        vowel = vowel if rng.random() < slip else not vowel
    return label


def _syllables(rng: random.Random) -> str:
    closed = rng.choice((0, 0.3, 0.6))
    return "".join(
        rng.choice(_ONSETS) + rng.choice(_NUCLEI) + (rng.choice(_CONSONANTS) if rng.random() < closed else "")
        for _ in range(rng.randint(3, 6))
    )


def _vowel_rich(rng: random.Random) -> str:
    return "".join(rng.choices(ascii_lowercase + _VOWELS * rng.randint(1, 3), k=_length(rng)))


def _numbered(rng: random.Random) -> str:
    return rng.choice((_letters, _pronounceable))(rng) + str(rng.randrange(10 ** rng.randint(1, 4)))


_SHARES = {
    _letters: 50,
    _uneven_letters: 8,
    _letters_and_digits: 14,
    _hexadecimal: 8,
    _pronounceable: 20,
    _syllables: 8,
    _vowel_rich: 10,
    _numbered: 2,
}


def generated_name(rng: random.Random, ordinary_suffixes: Sequence[str]) -> str:
    label = rng.choices(list(_SHARES), list(_SHARES.values()))[0](rng)
    suffix = rng.choice(_CHEAP_SUFFIXES if rng.random() < 0.7 else ordinary_suffixes)
    return f"{service_subdomain(rng)}.{label}.{suffix}" if rng.random() < 0.02 else f"{label}.{suffix}"


def service_subdomain(rng: random.Random) -> str:
    def label() -> str:
        words = "-".join(rng.choices(_SERVICE_WORDS, k=rng.choice((1, 1, 1, 2))))
        return words + rng.choice(("", "", "", "", str(rng.randint(1, 20)), f"-{rng.randint(1, 999)}"))

    return ".".join(label() for _ in range(rng.choice((1, 1, 1, 2, 2, 3))))


def service_name(rng: random.Random, word: str) -> str:
    """Operators shorten their name for asset hosts: "example" becomes "img.exmplcdn.net"."""
    short = word[0] + "".join(letter for letter in word[1:] if letter not in _VOWELS)
    label = rng.choice(
        (short[:7], short[:4] + rng.choice(_SERVICE_ENDINGS), word + rng.choice(_SERVICE_ENDINGS))
    )
    return f"{service_subdomain(rng)}.{label}.{rng.choice(('com', 'com', 'net', 'io'))}"


def cloud_name(rng: random.Random, word: str) -> str:
    """A bucket or an application, as deployment scripts name them: "example-prod-logs-3f2a"."""
    words = [word, *rng.choices(_SERVICE_WORDS, k=rng.randint(1, 3))]
    if rng.random() < 0.4:
        words.append(rng.choice((_hexadecimal, _letters_and_digits))(rng)[: rng.randint(2, 12)])
    return f"{rng.choice(('-', '')).join(words)}.{rng.choice(_CLOUDS)}"
