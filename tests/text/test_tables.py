"""linkify-it's fixtures. Each row passes, or is named here with the reason why we differ."""

import re

from engine.text.extract import find_links
from tests.needs import shared

# We check links, and an email address is none: nothing can be opened or followed.
EMAIL = re.compile(r"(?i)(?:mailto:)?[^/:]+@[^/]+")
NOT_FOUND = {
    # With no scheme and no public suffix, these are more often comments in code.
    "//localhost": [],
    "//test.123": [],
    # As often a version number. check_text still reports it if it is a listed threat.
    "4.4.4.4": [],
    # An arrow before a name points at it. With a scheme, such hosts are found.
    "➡.ws/䨹": [],
}
FOUND = {
    # Underscores are Markdown's emphasis.
    "_http://example.com": ["http://example.com"],
    "_//example.com": ["https://example.com"],
    "_example.com": ["https://example.com"],
    "http://example.com_": ["http://example.com"],
    # A browser accepts this host, and a reader would find the name in the next. A checker must not miss them.
    "http://-example.com": ["http://-example.com"],
    "http://.example.com": ["https://example.com"],
}


def rows(name):
    text = shared(f"data/urls/{name}").read_text("utf-8")
    return [re.sub(r"^%.*| +% .*| //.*port$", "", line) for line in text.split("\n")]


def test_texts_that_hold_a_link():
    wrong = {}
    blocks = [
        block.split("\n") for block in re.split(r"\n{2,}", "\n".join(rows("linkify_links.txt")).strip())
    ]
    for text, *expected in blocks:
        link = expected[0] if expected else text
        wanted = (
            [] if EMAIL.fullmatch(link) else [link if "://" in link else "https://" + link.removeprefix("//")]
        )
        found = [link.url for link in find_links(text)][:1]
        if found != wanted:
            wrong[text] = found
    assert len(blocks) > 100
    assert wrong == NOT_FOUND


def test_texts_that_hold_none():
    texts = list(filter(None, rows("linkify_not_links.txt")))
    found = {text: [link.url for link in links] for text in texts if (links := find_links(text))}
    assert len(texts) > 30
    assert found == FOUND
