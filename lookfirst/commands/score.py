"""`lookfirst score`: what names give away by themselves, with no lists and no network."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import suppress

from engine.findings import advice, excerpt, risk_score
from engine.links.url import InvalidUrl, parse_typed
from engine.names.brands import protected_brands
from engine.names.score import name_findings
from feeds.errors import UserError
from feeds.names import normalise
from lookfirst.commands.common import Result, add_common, emit, emit_error, items, settings_for


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("names", nargs="+", metavar="NAME", help="a name or link; - reads one a line")
    parser.add_argument(
        "--protect",
        action="append",
        default=[],
        metavar="NAME",
        help="also look for lookalikes of this word or domain, as filter.protected_names does",
    )
    add_common(parser)


def run(args: Namespace) -> int:
    protected = (*settings_for(args).filter.protected_names, *args.protect)
    # A mistyped protected name is one error, not one for each item.
    protected_brands(protected)
    status = 0
    for item in items(args.names):
        try:
            result = _score(_host(item), protected)
        except UserError as error:
            emit_error(args, item, error)
            status = 2
        else:
            emit(args, result, _describe)
            status = max(status, int(result["advice"] != "ok_to_open"))
    return status


def _host(item: str) -> str:
    # DNS carries names that a browser would refuse, such as those with broken Punycode.
    with suppress(UserError):
        return normalise(item)
    url = parse_typed(item)
    if not url.host:
        raise InvalidUrl(f"'{excerpt(item, 80)}' names no domain. Give a domain name or a web link.")
    return url.host if url.address else normalise(url.host)


def _score(host: str, protected: Sequence[str]) -> Result:
    findings = name_findings(host, protected)
    score = risk_score(findings)
    reasons = [finding.as_json() for finding in findings]
    return {"domain": host, "risk_score": score, "advice": advice(score), "reasons": reasons}


def _describe(result: Result) -> str:
    lines = [f"{result['domain']}: {result['advice']} ({result['risk_score']}/100)"]
    lines += [f"  +{reason['weight']:<2} {reason['detail']}" for reason in result["reasons"]]
    return "\n".join(lines)
