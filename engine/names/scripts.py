"""International labels: which scripts they mix, and which Latin letters they could pass for.

The rules follow UTS 39 as Chromium applies it, to each label by itself.
"""

import re
import unicodedata
from functools import cache, lru_cache

from engine.findings import Finding

# UTS 39 5.2, "highly restrictive": the only scripts that one label may combine.
_WRITING_SYSTEMS = (
    {"LATIN", "HAN", "HIRAGANA", "KATAKANA"},
    {"LATIN", "HAN", "BOPOMOFO"},
    {"LATIN", "HAN", "HANGUL"},
)
# For each script, the letters that pass for Latin ones, and the countries where such a label is at home.
_WHOLE_SCRIPT = {
    "CYRILLIC": (
        set("асԁеһіјӏорԛѕԝхуъьҽпгѵѡ"),
        {"bg", "by", "kg", "kz", "mk", "mn", "rs", "ru", "su", "ua", "uz"},
    ),
    "GREEK": (set("αικνρυωηοτ"), {"gr", "cy"}),
    "ARMENIAN": (set("ագզէլհյոսւօ"), {"am"}),
}
# Shorter labels made only of such letters are mostly ordinary words.
_MIN_WHOLE_SCRIPT_LETTERS = 4
# Lookalikes that Unicode's table lacks or maps to another non-ASCII letter.
_MORE_LOOKALIKES = dict(
    zip(
        "кмтнпьъвшщгєӏԁκτηεωμχβıłøđħŧðþƅĸɢʀɴʟᴀᴇᴍᴛᴋᴅᴘ",
        "kmthnbbbwwreldktnewuxbilodhtdpbkgrnlaemtkdp",
        strict=True,
    )
)
# Characters that pass for a slash, dot or hyphen beside Latin letters, and a dot added to i or j.
_FALSE_PUNCTUATION = re.compile(
    r"[a-z0-9][ノソゾンー丿乀一丶・][a-z0-9]+\.?$|[ijlı]\u0307|[\u2010-\u2015\u2044\u2215\u2027\u02bb\u02bc]"
)


def to_unicode(label: str) -> str | None:
    """The label as a browser might show it, or None if its Punycode is broken."""
    if not label.startswith("xn--"):
        return label
    try:
        shown = label[4:].encode("ascii").decode("punycode")
        shown.encode()
    except UnicodeError:
        return None
    return None if shown.isascii() else shown


@cache
def _latin_lookalikes() -> dict[int, str]:
    from confusable_homoglyphs.utils import load

    table = {}
    for character, twins in load("confusables.json").items():
        plain = [twin["c"] for twin in twins if twin["c"].isascii() and twin["c"].isalnum()]
        if plain and len(character) == 1 and not character.isascii():
            table[ord(character)] = plain[0].lower()
    return table | {ord(character): plain for character, plain in _MORE_LOOKALIKES.items()}


def to_latin(label: str) -> str:
    """Drop accents and invisible characters, and replace letters that pass for Latin ones."""
    if label.isascii():
        return label
    bare = (c for c in unicodedata.normalize("NFKD", label) if unicodedata.category(c) not in ("Mn", "Cf"))
    return "".join(bare).translate(_latin_lookalikes())


@lru_cache(maxsize=8192)
def _script(character: str) -> str:
    from confusable_homoglyphs.categories import alias

    return str(alias(character))


def script_finding(label: str, top_level: str) -> Finding | None:
    """Judge one label in its Unicode form. `top_level` is the ASCII top-level domain."""
    scripts = {_script(character) for character in label} - {"COMMON", "INHERITED", "Unknown"}
    if len(scripts) > 1 and not any(scripts <= system for system in _WRITING_SYSTEMS):
        names = " and ".join(sorted(script.title() for script in scripts))
        return Finding("mixed_scripts", 35, f"the label {label!r} mixes {names} letters")
    if oddity := _oddity(label, scripts):
        return Finding("odd_characters", 30, f"the label {label!r} {oddity}")
    if len(scripts) == 1 and (script := scripts.pop()) in _WHOLE_SCRIPT:
        lookalikes, home = _WHOLE_SCRIPT[script]
        letters = [character for character in label if character.isalpha()]
        at_home = top_level in home or top_level.startswith("xn--")
        if not at_home and len(letters) >= _MIN_WHOLE_SCRIPT_LETTERS and lookalikes.issuperset(letters):
            detail = f"the label {label!r} is {script.title()} but reads as the Latin {to_latin(label)!r}"
            return Finding("confusable_script", 30, detail)
    return None


def _oddity(label: str, scripts: set[str]) -> str | None:
    if len({ord(c) - unicodedata.decimal(c) for c in label if c.isdecimal()}) > 1:
        return "mixes digits of different numbering systems"
    if _FALSE_PUNCTUATION.search(label):
        return "holds a character that passes for punctuation or for another letter"
    previous = ""
    for character in label:
        category = unicodedata.category(character)
        # Joiners are ordinary spelling in Persian, in Indic scripts and in emoji.
        if category == "Cf" and (character not in "\u200c\u200d" or "LATIN" in scripts):
            return "holds an invisible character"
        if category == "Mn" and character == previous:
            return "repeats a combining mark"
        previous = character
    return None
