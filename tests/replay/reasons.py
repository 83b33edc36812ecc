"""Why each scenario that expects SERVFAIL must fail. A broken resolver gives SERVFAIL too."""

import re

from resolver.errors import Bogus
from resolver.wire import codes

WRONG_REASON = "SERVFAIL for the wrong reason"
NO_PROOF = "no signed proof that "
MISMATCH = "does not match the records"

# The first pattern that is found in the file's name gives the EDE and the words that we must report.
REASONS = {
    "cname_loop|dname_insec": (0, "aliases form a loop"),
    "iter_cycle|donotq": (22, "no usable address"),
    "iter_req_qname": (22, "without our question"),
    # In Unbound's copy, the mock of com repeats another question than it was asked.
    "iter_lamescrub": (22, "does not serve the zone|of com .* without our question"),
    "iter_lame_aaaa": (22, "does not serve the zone"),
    "iter_lame_root|iter_pclame": (22, "SERVFAIL"),
    "faildnskey$|failure_dnskey": (22, "chain of trust cannot be followed .* SERVFAIL"),
    "nokeyprime": (9, "has no DNSKEY record"),
    "minimal_badds(algorithm|digesttype|keytag)": (9, "matches its trust anchor"),
    "minimal_badrrsig(algorithm|tag)": (9, "not made with a trusted key"),
    "minimal_baddnskey(algorithm|flags)": (6, f"DNSKEY {MISMATCH}"),
    "minimal_(another|badrrsig(inception|signature|ttl))|bogus_nodata": (6, MISMATCH),
    "beforeinception": (8, "is not valid until"),
    "expiredsignature": (7, "expired on"),
    "nods_badsig": (7, "NSEC3 expired on"),
    "dname_bogus": (6, "DNAME does not fit"),
    # The second also mixes NSEC3 parameters, which is noticed before its CNAME bit.
    "nsec3_params|nsec3_nodatawccname": (6, "do not fit together"),
    "secds_nosig": (10, "DNSKEY has no signature"),
    "nods_badopt": (10, "A has no signature"),
    "positive_nosigs|optout_no[cn]|ref_to_unsigned3": (12, NO_PROOF + ".* has no DS record"),
    "nameerror_nowc|nx_nowc": (12, NO_PROOF + "no wildcard covers"),
    "wild_wr|wcany_nodeny|positive_wc_nodeny": (12, NO_PROOF + "the wildcard of"),
    "nameerror_no|nx_nodeny": (12, NO_PROOF + r"\S+ does not exist"),
    "nodata_zonecut|nodatawc_(badce|nodeny)|nodata_no(ns|ce|nc)|optout_badopt": (
        12,
        NO_PROOF + r"\S+ \w+ does not",
    ),
    "nsec_name_error_response-part2|nsec_wildcard_no_data_response$": (12, NO_PROOF),
}


def wrong_reason(scenario, question, error, unscripted):
    """What is wrong with this cause of a SERVFAIL, as a list of at most one sentence."""
    if error is None:
        return [f"{WRONG_REASON}: an internal error"]
    name = scenario.path.stem
    expected = next((reason for pattern, reason in REASONS.items() if re.search(pattern, name)), None)
    if expected:
        fits = error.ede == expected[0] and re.search(expected[1], error.text)
    else:
        # A file that is not listed must at least fail in the part that it tests.
        validates = not name.startswith("iter") and scenario.values("trust-anchor")
        fits = (
            isinstance(error, Bogus) or "chain of trust" in error.text
            if validates
            else not isinstance(error, Bogus)
        )
    if not fits:
        return [f"{WRONG_REASON}: EDE {error.ede}, {error.text}"]
    if not isinstance(error, Bogus) and error.ede != codes.EDE_OTHER:
        vital = [
            asked for asked in unscripted if asked == question or asked.rtype in (codes.DS, codes.DNSKEY)
        ]
        if vital or (unscripted and "no usable address" in error.text):
            return [f"{WRONG_REASON}: the file has no reply for {(vital or unscripted)[0].name}"]
    return []
