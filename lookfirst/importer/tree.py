"""Reads a peer's parsed settings without trusting their shape."""


class Tree:
    """A missing value, or one of the wrong kind, reads as empty."""

    def __init__(self, value: object = None) -> None:
        self._value = value

    def __getitem__(self, path: str) -> "Tree":
        value = self._value
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return Tree(value)

    def __bool__(self) -> bool:
        """Whether the peer would take this for on, or not empty."""
        if isinstance(self._value, list | dict):
            return bool(self._value)
        return self.text.lower() not in ("", "false", "no", "off", "0")

    @property
    def exists(self) -> bool:
        return self._value is not None

    @property
    def text(self) -> str:
        text = str(self._value).strip() if isinstance(self._value, str | int | float) else ""
        return "" if text in ("null", "~") else text

    @property
    def items(self) -> list["Tree"]:
        return [Tree(item) for item in self._value] if isinstance(self._value, list) else []

    @property
    def texts(self) -> list[str]:
        return [item.text for item in self.items or [self] if item.text]
