"""Cuts a page into blocks: the runs of text that a browser sets on lines of their own."""

from dataclasses import dataclass, field

from turbohtml import Element, Text

from engine.web.html.marks import marks_of

HEADINGS = frozenset(["h1", "h2", "h3", "h4", "h5", "h6"])
_OTHER_BLOCKS = (
    "address article aside blockquote body caption center dd details dialog div dl dt fieldset figcaption "
    "figure footer form header hgroup hr legend li main menu nav ol p pre section summary table tbody td "
    "tfoot th thead tr ul"
)
BLOCK_TAGS = HEADINGS.union(_OTHER_BLOCKS.split())
_STRESS_TAGS = frozenset(["b", "strong", "em", "i", "small"])


@dataclass(slots=True)
class Box:
    """A block-level element, and the range of blocks inside it."""

    element: Element
    tag: str
    parent: int
    marks: int
    # Equal for boxes that one template line produced.
    shape: int
    start: int
    end: int = 0


@dataclass(slots=True)
class Block:
    box: int
    # Marks of the inline elements around its first text.
    marks: int
    nodes: list[Text] = field(default_factory=list)
    text: str = ""
    link_chars: int = 0
    stressed_chars: int = 0
    links: int = 0
    jumps: int = 0


class Layout:
    """`boxes` are in document order, parents first, and each holds at least one block."""

    def __init__(self, body: Element) -> None:
        self.boxes: list[Box] = []
        self.blocks: list[Block] = []
        self._open: Block | None = None
        self._enter(body, body.tag, -1, 0, "")
        for block in self.blocks:
            block.text = " ".join("".join([node.data for node in block.nodes]).split())

    def _enter(self, element: Element, tag: str, parent: int, marks: int, href: str) -> None:
        above = self.boxes[parent].shape if parent >= 0 else 0
        first_class = (element.attr("class") or "").partition(" ")[0].rstrip("0123456789")
        if element.attr("role") == "main":
            tag = "main"
        box = Box(element, tag, parent, marks, hash((above, tag, first_class)), len(self.blocks))
        self.boxes.append(box)
        self._open = None
        self._walk(element, len(self.boxes) - 1, 0, href, False)
        self._open = None
        box.end = len(self.blocks)
        if box.end == box.start:
            self.boxes.pop()
        elif parent >= 0:
            box.marks |= marks_of(element)

    def _walk(self, element: Element, box: int, marks: int, href: str, stressed: bool) -> None:
        for node in element:
            if type(node) is Text:
                size = len(node.data.strip())
                block = self._open
                if block is None:
                    if not size:
                        continue
                    block = self._open = Block(box, marks)
                    self.blocks.append(block)
                block.nodes.append(node)
                if href and size:
                    block.link_chars += size
                    block.links += 1
                    block.jumps += href[0] == "#"
                if stressed:
                    block.stressed_chars += size
            elif type(node) is Element:
                tag = node.tag
                if tag in BLOCK_TAGS:
                    self._enter(node, tag, box, marks, href)
                elif len(node):
                    inner_marks = marks if self._open else marks | marks_of(node)
                    inner_href = (node.attr("href") or "") if tag == "a" else href
                    self._walk(node, box, inner_marks, inner_href, stressed or tag in _STRESS_TAGS)
                elif tag == "br" and self._open:
                    self._open.nodes.append(Text(" "))
