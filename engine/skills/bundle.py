"""A skill's files, held in memory within limits. Whatever is left out leaves a flag."""

import posixpath
import re
from dataclasses import dataclass, field

from engine.skills.flags import Flag, unread

MAX_FILES = 5_000
MAX_FILE_BYTES = 8 << 20
MAX_TOTAL_BYTES = 32 << 20

_ROOTED = re.compile(r"[/~]|[a-z]:", re.I)


@dataclass(slots=True)
class Bundle:
    files: list[tuple[str, bytes]] = field(default_factory=list)
    flags: list[Flag] = field(default_factory=list)
    size: int = 0
    entries: int = 0
    _links: dict[str, str] = field(default_factory=dict)
    _paths: set[str] = field(default_factory=set)

    @property
    def full(self) -> bool:
        return self.entries > MAX_FILES

    def admit(self, path: str, size: int = 0, *, within: str = "") -> bool:
        """Count an entry and say whether to read it. `within` prefixes the entries of an inner archive."""
        self.entries += 1
        if self.full:
            if self.entries == MAX_FILES + 1:
                self.skip(within + path, f"the skill has more than {MAX_FILES:,} files, and this is the next")
            return False
        if leaves_folder(path):
            detail = "Its path leads out of the skill's folder, so unpacking it would write elsewhere."
            self.flags.append(Flag("high", within + path, 0, "path_escape", detail))
        path = within + path
        if (normal := _normal(path)) in self._paths:
            detail = "Two entries have this path, so what is installed may differ from what was reviewed."
            self.flags.append(Flag("medium", path, 0, "duplicate_path", detail))
        self._paths.add(normal)
        if size > MAX_FILE_BYTES:
            self.skip(path, f"it is over the limit of {MAX_FILE_BYTES >> 20} MiB a file")
        elif self.size + size > MAX_TOTAL_BYTES:
            self.skip(path, f"the skill is over the limit of {MAX_TOTAL_BYTES >> 20} MiB")
        else:
            self.size += size
            return True
        return False

    def add(self, path: str, data: bytes) -> None:
        self.files.append((path, data))

    def add_link(self, path: str, target: str) -> None:
        """Links are never followed. One that stays inside leads to a file that is read anyway."""
        self._links[_normal(path)] = target.replace("\\", "/")

    def skip(self, path: str, why: str) -> None:
        self.flags.append(unread(path, why))

    def escaping_links(self) -> list[Flag]:
        detail = "A link that leads out of the skill's folder: reading it would read one of the user's files."
        return [
            Flag("high", path, 0, "link_escape", detail, target)
            for path, target in self._links.items()
            if self._escapes(path)
        ]

    def _escapes(self, path: str) -> bool:
        """Walk as the system would: with `a` pointing to `.`, the innocent-looking `a/..` is outside."""
        here: list[str] = []
        ahead = path.split("/")[::-1]
        for _ in range(1000):
            if not ahead:
                return False
            step = ahead.pop()
            if step == "..":
                if not here or here.pop().endswith("!"):
                    return True
            elif (target := self._links.get("/".join([*here, step]))) is not None:
                if _ROOTED.match(target):
                    return True
                ahead += target.split("/")[::-1]
            elif step not in ("", "."):
                here.append(step)
        return True


def _normal(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/"))


def leaves_folder(path: str) -> bool:
    normal = _normal(path)
    # "~$notes.docx" is only an editor's lock file.
    return normal.partition("/")[0] in ("..", "", "~") or normal[1:2] == ":"
