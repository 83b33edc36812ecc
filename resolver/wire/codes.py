"""Numbers from the IANA DNS registries."""

from typing import Final

# Record types
A: Final = 1
NS: Final = 2
CNAME: Final = 5
SOA: Final = 6
PTR: Final = 12
MX: Final = 15
TXT: Final = 16
AAAA: Final = 28
SRV: Final = 33
NAPTR: Final = 35
DNAME: Final = 39
OPT: Final = 41
DS: Final = 43
RRSIG: Final = 46
NSEC: Final = 47
DNSKEY: Final = 48
NSEC3: Final = 50
SVCB: Final = 64
HTTPS: Final = 65
NXNAME: Final = 128
ANY: Final = 255

IN: Final = 1

# Header flags
QR: Final = 0x8000
OPCODE: Final = 0x7800
AA: Final = 0x0400
TC: Final = 0x0200
RD: Final = 0x0100
RA: Final = 0x0080
AD: Final = 0x0020
CD: Final = 0x0010
# In the OPT record's flags
DO: Final = 0x8000

# Response codes
NOERROR: Final = 0
FORMERR: Final = 1
SERVFAIL: Final = 2
NXDOMAIN: Final = 3
NOTIMP: Final = 4
REFUSED: Final = 5
YXDOMAIN: Final = 6
BADVERS: Final = 16

# EDNS options
OPTION_COOKIE: Final = 10
OPTION_PADDING: Final = 12
OPTION_EDE: Final = 15

# Extended DNS Errors (RFC 8914)
EDE_OTHER: Final = 0
EDE_UNSUPPORTED_ALGORITHM: Final = 1
EDE_UNSUPPORTED_DIGEST: Final = 2
EDE_STALE: Final = 3
EDE_FORGED: Final = 4
EDE_BOGUS: Final = 6
EDE_SIGNATURE_EXPIRED: Final = 7
EDE_SIGNATURE_NOT_YET_VALID: Final = 8
EDE_DNSKEY_MISSING: Final = 9
EDE_RRSIGS_MISSING: Final = 10
EDE_NO_ZONE_KEY_BIT: Final = 11
EDE_NSEC_MISSING: Final = 12
EDE_BLOCKED: Final = 15
EDE_CENSORED: Final = 16
EDE_FILTERED: Final = 17
EDE_PROHIBITED: Final = 18
EDE_STALE_NXDOMAIN: Final = 19
EDE_NO_REACHABLE_AUTHORITY: Final = 22
EDE_NETWORK_ERROR: Final = 23
EDE_NSEC3_ITERATIONS: Final = 27

HEADER_BYTES: Final = 12
MAX_NAME_BYTES: Final = 255
MAX_MESSAGE_BYTES: Final = 65535
# Fits every common path without fragments (DNS Flag Day 2020).
UDP_PAYLOAD_BYTES: Final = 1232
