"""Domain names as people type them, and their one normal form."""

import re
from typing import Final

from feeds.errors import UserError

MAX_NAME_LENGTH: Final = 253
MAX_LABEL_LENGTH: Final = 63
# Mapping can drop characters, such as soft hyphens, so typed text may be longer than a name.
MAX_TYPED_LENGTH: Final = 1024

# Wider than host names: `_dmarc.example` and `r3---sn-x.example` are real.
_NAME: Final = re.compile(r"(?:[a-z0-9_-]{1,63}+\.)*+[a-z0-9_-]{1,63}")
_ODD_TO_ZERO: Final = bytes(b if 0x20 < b < 0x7F and chr(b) not in '.\\"();<>' else 0 for b in range(256))
_DOT: Final = ord(".")


class InvalidName(UserError):
    """The text is not a domain name."""

    def __init__(self, text: str, cause: str) -> None:
        super().__init__(f"{text[:80]!r} is not a domain name: {cause}")


def normalise(text: str) -> str:
    """The name in lower-case ASCII with no final dot. Unicode is mapped as browsers map it (UTS 46)."""
    name = text.strip()
    if len(name) > MAX_TYPED_LENGTH:
        raise InvalidName(text, f"it is longer than {MAX_NAME_LENGTH} characters")
    name = (name.lower() if name.isascii() else _to_ascii(name)).removesuffix(".")
    if len(name) > MAX_NAME_LENGTH or not _NAME.fullmatch(name):
        odd = _NAME.sub("", "".join(_labels(name, text)))
        raise InvalidName(text, f"it contains {odd[0]!r}")
    return name


def to_wire(name: str) -> bytes:
    """The lower-case wire form of a name. Both "" and "." are the root."""
    if name in ("", "."):
        return b"\0"
    plain = name.lower().removesuffix(".") if name.isascii() else normalise(name)
    return "".join([chr(len(label)) + label for label in _labels(plain, name)]).encode() + b"\0"


def to_text(wire: bytes) -> str:
    """The name with no final dot, or "." for the root. Odd bytes are escaped (RFC 1035 5.1)."""
    text = dotted(wire).decode()
    if "\0" in text:
        bytes_and_marks = zip(wire[1:], text, strict=False)
        return "".join([f"\\{byte:03d}" if mark == "\0" else mark for byte, mark in bytes_and_marks])
    return text or "."


def dotted(wire: bytes) -> bytes:
    """The labels joined by dots, for patterns to match. Each odd byte, a dot too, becomes a zero."""
    text = bytearray(wire.translate(_ODD_TO_ZERO))
    offset = 0
    while length := wire[offset]:
        text[offset] = _DOT
        offset += length + 1
    return bytes(text[1:offset])


def _labels(name: str, typed: str) -> list[str]:
    if not name:
        raise InvalidName(typed, "it is empty")
    if len(name) > MAX_NAME_LENGTH:
        raise InvalidName(typed, f"it is longer than {MAX_NAME_LENGTH} characters")
    labels = name.split(".")
    if "" in labels:
        raise InvalidName(typed, "it has an empty label")
    if len(name) > MAX_LABEL_LENGTH and max(map(len, labels)) > MAX_LABEL_LENGTH:
        raise InvalidName(typed, f"a label is longer than {MAX_LABEL_LENGTH} characters")
    return labels


def _to_ascii(name: str) -> str:
    import idna  # Its tables are large, and few names need them.

    # `idna.encode` would refuse names that browsers open, such as emoji or a label with an underscore.
    try:
        mapped = idna.uts46_remap(name, std3_rules=False)
    except idna.IDNAError:
        raise InvalidName(name, "it has a character that names cannot hold") from None
    return ".".join(
        label if label.isascii() else "xn--" + label.encode("punycode").decode()
        for label in mapped.split(".")
    )
