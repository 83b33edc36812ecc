"""What a hit in a feed means."""

from typing import Final

THREAT: Final = "threat"
ALLOW: Final = "allow"
# Only the operator's own rules have this category.
DENY: Final = "deny"
ABUSED_TLD: Final = "abused-tld"

ADVERTISING: Final = ("ads", "tracking")
BLOCKING: Final = (THREAT, *ADVERTISING, "adult", "gambling", "social", "bypass", "other")
FILTERING: Final = (*BLOCKING, ALLOW)
# These inform link verdicts, and block only for a group that names them.
INFORMING: Final = ("new-domain", "high-entropy", ABUSED_TLD, "shortener")
# These feeds are files for the link checker, not lists.
DATA: Final = ("clearurls",)

ALL: Final = (*FILTERING, *INFORMING, *DATA)
