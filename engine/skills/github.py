"""Fetches a skill from GitHub as it stands at one commit.

The commit's tree says what a clone would hold. The tarball is only a quick way to get the contents:
`export-ignore` leaves files out of it and `export-subst` rewrites them, so each is matched by its hash.
"""

import hashlib
import json
import posixpath
import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, unquote

from engine.context import Engine
from engine.findings import excerpt
from engine.http.errors import HttpError, TooLarge
from engine.links.url import parse_typed
from engine.lookup import Caller
from engine.skills.archives import MAX_ARCHIVE_BYTES, BadArchive, entries
from engine.skills.bundle import MAX_FILE_BYTES, Bundle
from engine.web.workers import Workers
from feeds.errors import UserError

MAX_REF_SEGMENTS = 6
MAX_SINGLE_FILES = 20
DOWNLOAD_SECONDS = 60
_MAX_TREE_BYTES = 32 << 20

_NAME = re.compile(r"[\w.-]+", re.ASCII)
_HASH = re.compile(r"[0-9a-f]{40}")
_SYMBOLIC_LINK = "120000"


class Location(NamedTuple):
    repository: str
    # A ref and then a path. Both may hold slashes, so only GitHub can tell where one ends.
    rest: tuple[str, ...]


class _Node(NamedTuple):
    path: str
    type: str
    mode: str
    sha: str
    size: int


class _NotFound(UserError):
    pass


def locate(text: str) -> Location:
    url = parse_typed(re.sub(r"^\s*git@github\.com:", "github.com/", text))
    segments = [segment for segment in unquote(url.path).split("/") if segment]
    names, rest = [name.removesuffix(".git") for name in segments[:2]], segments[2:]
    on_site = url.host in ("github.com", "www.github.com")
    if on_site:
        known_page = not rest or (len(rest) > 1 and rest[0] in ("tree", "blob", "raw", "commit"))
        rest = rest[1:]
    else:
        known_page = url.host == "raw.githubusercontent.com"
    if (
        not known_page
        or len(names) < 2
        or not all(map(_NAME.fullmatch, names))
        or {".", ".."} & {*names, *rest}
    ):
        raise UserError(
            f"'{excerpt(text, 100)}' is not the link of a GitHub repository, folder or file,"
            " such as https://github.com/OWNER/REPO/tree/main/skills/NAME."
        )
    if rest[:2] in (["refs", "heads"], ["refs", "tags"]):
        rest = [f"{rest[1]}/{rest[2]}", *rest[3:]] if len(rest) > 2 else rest
    return Location("/".join(names), tuple(rest))


class Repository:
    def __init__(self, engine: Engine, caller: Caller, location: Location) -> None:
        self._engine = engine
        self._location = location
        # The token may open private repositories, and findings quote their files.
        self._token = engine.web.github_token if caller.owner else ""

    async def download(self) -> tuple[str, Bundle]:
        """The commit, and the files under the linked folder or beside the linked file."""
        commit, path = await self._pin()
        bundle = Bundle()
        nodes = await self._nodes(commit, path, bundle)
        wanted = [node for node in nodes if bundle.admit(node.path, node.size)]
        contents = await self._from_tarball(commit, {node.sha: node.size for node in wanted})
        singles = 0
        for node in wanted:
            if node.type != "blob":
                bundle.skip(node.path, "it is a submodule, kept in another repository")
                continue
            if node.sha not in contents and (singles := singles + 1) <= MAX_SINGLE_FILES:
                with suppress(UserError):
                    data = await self._get(f"git/blobs/{node.sha}", "raw+json", MAX_FILE_BYTES)
                    contents[blob_hash(data)] = data
            if node.sha not in contents:
                bundle.skip(
                    node.path, "it is in the commit, but GitHub's archive does not hold it as committed"
                )
            elif node.mode == _SYMBOLIC_LINK:
                bundle.add_link(node.path, contents[node.sha].decode(errors="replace"))
            else:
                bundle.add(node.path, contents[node.sha])
        return commit, bundle

    async def _pin(self) -> tuple[str, str]:
        rest = self._location.rest or ("HEAD",)
        for count in range(1, min(len(rest), MAX_REF_SEGMENTS) + 1):
            with suppress(_NotFound):
                reply = await self._get(f"commits/{quote('/'.join(rest[:count]))}", "sha", 1000)
                if not _HASH.fullmatch(commit := reply.decode(errors="replace").strip()):
                    raise UserError("GitHub did not answer with a commit.")
                return commit, "/".join(rest[count:])
        raise UserError(
            f"GitHub has no such repository, branch, tag or commit: {self._location.repository}."
            " A private repository needs web.github_token, which only the owner's calls use."
        )

    async def _nodes(self, commit: str, path: str, bundle: Bundle) -> list[_Node]:
        reply = await self._get(f"git/trees/{commit}?recursive=1", "json", _MAX_TREE_BYTES)
        try:
            tree = json.loads(reply)
            nodes = [
                _Node(str(row["path"]), row["type"], row["mode"], row["sha"], int(row.get("size", 0)))
                for row in tree["tree"]
                if row["type"] != "tree" and _HASH.fullmatch(row["sha"])
            ]
        except (ValueError, KeyError, TypeError):
            raise UserError("GitHub did not answer with a list of files.") from None
        if tree.get("truncated"):
            bundle.skip("", "GitHub lists only part of so large a repository")
        if any(node.path == path for node in nodes):
            path = posixpath.dirname(path)
        prefix = f"{path}/" if path else ""
        inside = [
            node._replace(path=node.path[len(prefix) :]) for node in nodes if node.path.startswith(prefix)
        ]
        if not inside and not bundle.flags:
            raise UserError(f"{self._location.repository} has no '{excerpt(path, 100)}' at {commit[:12]}.")
        return inside

    async def _from_tarball(self, commit: str, sizes: dict[str, int]) -> dict[str, bytes]:
        try:
            tarball = await self._get(f"tarball/{commit}", "json", MAX_ARCHIVE_BYTES)
        except TooLarge:
            return {}
        return await self._engine.shared(Workers).run(find_blobs, tarball, sizes, seconds=DOWNLOAD_SECONDS)

    async def _get(self, path: str, media: str, limit: int) -> bytes:
        url = f"{self._engine.web.github_api_url.rstrip('/')}/repos/{self._location.repository}/{path}"
        headers = {"accept": "application/vnd.github" + ("+json" if media == "json" else f".{media}")}
        if self._token:
            headers["authorization"] = f"Bearer {self._token}"
        seconds = DOWNLOAD_SECONDS if limit > 1000 else None
        async with self._engine.http.service(url, headers=headers, redirects=3, seconds=seconds) as reply:
            if reply.status == 200:
                return await reply.read(limit)
            if reply.status in (404, 409, 422):
                raise _NotFound(f"GitHub has no {path.partition('/')[0]} for {self._location.repository}.")
            if reply.status == 429 or reply.headers.get("x-ratelimit-remaining") == "0":
                advice = "" if self._token else " Without web.github_token it is 60 requests an hour."
                raise HttpError("rate_limited", f"GitHub's rate limit is used up; try later.{advice}")
            cause = ": check web.github_token" if reply.status == 401 else ""
            raise HttpError("bad_reply", f"GitHub answered with status {reply.status}{cause}.")


def blob_hash(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()


def find_blobs(tarball: bytes, sizes: dict[str, int]) -> dict[str, bytes]:
    """The contents of the wanted hashes. What a damaged archive lacks is fetched or flagged by the caller."""
    found, wanted_sizes = {}, set(sizes.values())
    with suppress(BadArchive):
        for entry in entries(tarball):
            if entry.kind == "link" or entry.size in wanted_sizes:
                data = entry.note.encode() if entry.kind == "link" else entry.read()
                if (sha := blob_hash(data)) in sizes:
                    found[sha] = data
    return found
