"""What an element's tag, role, id and classes say about its purpose."""

import re
from functools import lru_cache

from turbohtml import Element

# Words are grouped by meaning, so that the scorer learns about "share bars" and not about one site's class.
_WORDS = {
    "nav": "<nav> nav navbar navigation menu menubar submenu subnav megamenu dropdown topbar navbox masthead",
    "footer": "<footer> footer contentinfo foot colophon copyright bottom",
    "header": "<header> header head",
    "aside": "<aside> aside sidebar complementary rail side sider secondary",
    "widget": "widget widgets module",
    "main": "<main> main primary",
    "article": "<article> article post entry story hentry blog",
    "body": "articlebody prose markdown richtext rich wysiwyg rte parser document rst md editorial paragraph",
    "content": "content contents body text copy",
    "description": "description desc overview summary intro lead lede abstract standfirst subtitle dek",
    "comments": "comment comments commentlist respond disqus replies discussion",
    "message": "message reply answer question thread topic forum postbody comtext commtext cooked",
    "related": "related recommended recommendations recommend popular trending recent latest more similar "
    "upsell upsells outbrain taboola recirc relatedposts suggested also",
    "share": "share sharing social socials follow sharedaddy addtoany like likes vote reactions",
    "promo": "ad ads advert advertisement adv sponsor sponsored promo cta newsletter subscribe subscription "
    "signup optin paywall donate",
    "overlay": "<dialog> dialog alertdialog modal popup popover overlay drawer offcanvas tooltip "
    "cookie cookies consent gdpr onetrust cmplz cky lightbox flyout",
    "form": "<form> <label> <fieldset> form search login filter filters facet facets sort cart feedback",
    "meta": "<time> meta metadata byline date time timestamp published updated dateline stats views",
    "author": "author authors bio profile avatar user username signature contributor",
    "tags": "tags tag categories category taxonomy labels badge",
    "trail": "breadcrumb breadcrumbs crumbs pagination pager paging prev previous next skip",
    "toc": "toc toctree tableofcontents jump outline",
    "caption": "<figcaption> caption credit credits",
    "media": "<figure> figure image img photo gallery video player media embed thumbnail",
    "card": "card cards teaser tile excerpt preview",
    "list": "item items list listing grid results",
    "slider": "carousel slider slide swiper slick marquee",
    "product": "product products price pricing sku spec specs specifications",
    "review": "review reviews testimonial testimonials rating",
    "panel": "<details> tab tabs tabpanel accordion faq faqs collapse collapsible toggle",
    "control": "<button> button btn buttons toolbar actions controls tools edit editsection",
    "notice": "admonition callout warning caution danger note notice tip important alert hint deprecated",
    "hero": "hero banner jumbotron announcement",
    "title": "title headline heading",
    "notes": "references reflist footnote footnotes citation bibliography sources",
    "legal": "disclaimer disclosure legal terms privacy affiliate",
    "quote": "<blockquote> quote blockquote pullquote tweet",
    "print": "noprint nocontent print mobile",
}
BITS = {name: 1 << position for position, name in enumerate(_WORDS)}
_BIT_OF_WORD = {word: BITS[name] for name, words in _WORDS.items() for word in words.split()}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Classes that describe the post's subject, a state or a style, and not the element's purpose.
_INCIDENTAL = re.compile(r"(?:tag|category|author|has|no|with|is|text|bg|border|items|leading)-|.*[:\[]")


def marks_of(element: Element) -> int:
    attr = element.attr
    marks = _BIT_OF_WORD.get(f"<{element.tag}>", 0)
    for value in (attr("class"), attr("id"), attr("role"), attr("itemprop")):
        if value:
            marks |= _marks_in(value[:400])
    return marks


@lru_cache(maxsize=8192)
def _marks_in(names: str) -> int:
    marks = 0
    for name in names.split():
        if not _INCIDENTAL.match(name) or name.startswith(("author-b", "author-i", "text-content")):
            marks |= _BIT_OF_WORD.get(name.lower(), 0)
            for word in _WORD.findall(name):
                marks |= _BIT_OF_WORD.get(word.lower(), 0)
    return marks
