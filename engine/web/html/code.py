"""Rewrites every style of code listing as a plain `<pre><code class="language-x">`."""

import re
from itertools import islice

from turbohtml import Element, Node, Text

from engine.web.html.blocks import BLOCK_TAGS

_FURNITURE = (
    "button, .linenos, .lineno, .linenodiv, .line-number, .line-numbers-rows, .linenumber, .ln, .lnt, "
    ".gutter, .rouge-gutter, .hljs-ln-numbers, .blob-num, .cm-gutters, .CodeMirror-gutter-wrapper, "
    ".crayon-nums, .react-syntax-highlighter-line-number, .copy-button, .copybtn"
)
_GUTTERED_TABLES = "table.highlighttable, table.lntable, table.rouge-table"
_LISTINGS_WITHOUT_PRE = (
    "code:has(> div), code:has(> br), .cm-content, .CodeMirror-code, .syntaxhighlighter td.code, "
    "table.js-file-line-container, .crayon-pre, div[style*='white-space']"
)
_CODE_CLASS = re.compile(r"code|highlight|listing|snippet|source|language-", re.IGNORECASE)
_KEEPS_SPACES = re.compile(r"white-space\s*:\s*pre\s*(?:[;!]|$)")
_LINE_CLASSES = frozenset(["line", "code-line", "token-line", "cm-line", "ec-line"])
_LANGUAGE_CLASS = re.compile(
    r"(?:^|\s)(?:language-|lang-|highlight-(?:source-)?|mw-highlight-lang-|brush:\s*|sourceCode\s+|src-)([\w+#.-]+)"
)
_LANGUAGE = re.compile(r"[\w+#.-]{1,24}")
_NO_LANGUAGE = frozenset(["default", "none", "plain", "plaintext", "undefined", "auto", "wrapper"])
_LINE_TAGS = BLOCK_TAGS - {"td", "th"}


def normalise_code(body: Element) -> None:
    for element in _listings_without_pre(body):
        if not element.closest("pre") and not element.select_one("pre"):
            if element.tag == "td":
                element.wrap_children(Element("pre"))
            else:
                element.wrap(Element("pre"))
    for table in body.select(_GUTTERED_TABLES):
        if listings := table.select("pre"):
            table.replace_with(listings[-1].extract())
    for pre in body.select("pre:not(pre pre)"):
        language = _language(pre)
        pre.remove(_FURNITURE)
        _remove_unnamed_gutter(pre)
        lines: list[str] = []
        _collect(pre, lines)
        text = "".join(lines).replace("\N{NO-BREAK SPACE}", " ").strip("\n")
        pre.clear()
        pre.attrs.clear()
        if text.strip():
            pre.append(Element("code", {"class": f"language-{language}"} if language else {}, [Text(text)]))
        # Markdown has no listing inside a link, a heading or a code span.
        while wrapper := pre.closest("a, code, h1, h2, h3, h4, h5, h6"):
            wrapper.tag = "div"


def _listings_without_pre(body: Element) -> list[Element]:
    found = [
        element
        for element in body.select(_LISTINGS_WITHOUT_PRE)
        if element.tag != "div"
        or "white-space" not in (style := element.attr("style") or "")
        or (_KEEPS_SPACES.search(style) and len(element) > 1)
    ]
    for line in body.select("div > div:first-child:is(.line, .code-line, .token-line)"):
        if isinstance(line.parent, Element) and _CODE_CLASS.search(line.parent.attr("class") or ""):
            found.append(line.parent)
    for element in body.select("div.code, div.code-block, div.codeblock"):
        if element.select_one(":scope > div + div") and not element.select_one("p, a, code, div div div div"):
            found.append(element)
    return found


def _remove_unnamed_gutter(pre: Element) -> None:
    """Line numbers that no class gives away: rows of two elements, the first of which counts up from 1."""
    numbers: list[tuple[Element, Element]] = []
    for first in pre.select(":first-child:nth-last-child(2)"):
        code = first.next_sibling
        if type(code) is not Element or first.previous_sibling or code.next_sibling:
            continue
        if first.text.strip() == str(len(numbers) + 1):
            numbers.append((first, code))
    # A highlighted line of two tokens looks the same, but its second holds only text.
    if any(_is_line(code) or any(type(part) is Element for part in code) for _, code in numbers):
        for number, _ in numbers:
            number.extract()


def _collect(element: Element, parts: list[str]) -> None:
    """Gather the text as a browser lays it out, where a line may be an element with no line break."""
    children = list(element)
    by_line = any(map(_is_line, children)) and all(_is_line(child) or _is_gap(child) for child in children)
    for child in children:
        if type(child) is Text:
            # Between line elements, white space is only the source's own layout.
            if child.data and not by_line:
                parts.append(child.data)
        elif type(child) is Element:
            tag = child.tag
            if tag == "br":
                parts.append("\n")
            elif tag in _LINE_TAGS or not _LINE_CLASSES.isdisjoint((child.attr("class") or "").split()):
                _end_line(parts)
                before = len(parts)
                _collect(child, parts)
                if tag in _LINE_TAGS and len(parts) == before:
                    parts.append("\n")
                elif tag in _LINE_TAGS:
                    _end_line(parts)
            elif len(child) == 1 and type(only := child[0]) is Text:
                parts.append(only.data)
            else:
                _collect(child, parts)


def _is_line(node: Node) -> bool:
    return type(node) is Element and node.tag in _LINE_TAGS


def _is_gap(node: Node) -> bool:
    return type(node) is Text and not node.data.strip()


def _end_line(parts: list[str]) -> None:
    if parts and not parts[-1].endswith("\n"):
        parts.append("\n")


def _language(pre: Element) -> str:
    for element in (pre.select_one("code, div"), pre, *islice(pre.ancestors, 3)):
        if isinstance(element, Element):
            named = _LANGUAGE_CLASS.search(element.attr("class") or "")
            name = element.attr("data-language") or element.attr("data-lang") or (named[1] if named else "")
            if element is pre and not name:
                name = "rust" if pre.has_class("rust") else ""
            if _LANGUAGE.fullmatch(name) and name not in _NO_LANGUAGE:
                return name.lower()
    return ""
