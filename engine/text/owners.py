"""Whether a link's text and its target name the same company."""

from functools import cache

from engine.names.brands import built_in_brands
from engine.names.parts import split


@cache
def _sibling_domains() -> dict[str, tuple[str, ...]]:
    return {domain: brand.domains for brand in built_in_brands() for domain in brand.domains}


def is_sister_site(named: str, target: str) -> bool:
    """Whether `target` is another main site of the brand at `named`, as amazon.de is for amazon.com.

    Brands also own hosts that serve what anyone uploads. Those are subdomains, or go by another name.
    """
    claim = split(named)
    siblings = _sibling_domains().get(claim.registrable, ())
    return target.removeprefix("www.") in siblings and claim.label in split(target).label
