"""Every list format, through to a look-up: no exception, and every line accounted for."""

import sys

import atheris

with atheris.instrument_imports(include=["feeds"]):
    from tests.feeds.invariants import check_list

# Random bytes seldom spell a keyword, so each byte from 0x80 up stands for one.
WORDS = [
    *("||", "@@", "^$", "a.example", "example", "0.0.0.0 ", "192.0.2.1", "2001:db8::", "https://", "ü", "٣"),
    *("important", "badfilter", "denyallow=", "dnstype=", "client=", "dnsrewrite=", "all", "NOERROR;"),
    *("A;", "AAAA;", "MX;10 ", "HTTPS;1 . ", "SRV;", "TXT;", "PTR;", "alpn=", "REFUSED", "\ufeff", "。"),
    *(" CNAME ", " SOA ", " IN ", "$ORIGIN ", ".rpz-ip", "rpz-passthru.", "zz", "local=/", "address=/"),
    *("server=/", "bogus-nxdomain=", "local-zone: ", "local-data: ", "always_null", "url", "domain"),
    *(";querytype=", ";reply=", r"(^|\.)", r"\.", "[[:alpha:]]", "{2,9}", "(?i)", "xn--", "\u2028", "\xa0"),
]


def one_input(data):
    text = "".join(chr(byte) if byte < 0x80 else WORDS[(byte - 0x80) % len(WORDS)] for byte in data[1:])
    check_list(text, ("ads", "threat", "allow")[int.from_bytes(data[:1]) % 3])


if __name__ == "__main__":
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()
