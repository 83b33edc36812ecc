"""A mock of GitHub's API, answered by real git from a real repository."""

import json
import subprocess
from contextlib import asynccontextmanager
from urllib.parse import unquote

import pytest

from engine.lookup import OWNER, Caller
from engine.skills.check import check_skill
from engine.skills.github import locate
from feeds.errors import UserError
from tests import needs
from tests.engine_fakes import Response, Site, make_engine, redirect
from tests.skills.samples import PIPE

REPO = "https://github.com/acme/skills"


@pytest.fixture(scope="module")
def git(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    command = [
        needs.program("git"),
        "-C",
        folder,
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.com",
    ]

    def run(*arguments):
        return subprocess.run([*command, *arguments], capture_output=True, check=True).stdout

    run("init", "-q", "-b", "main")
    files = {
        "fine/SKILL.md": "Formats tables.",
        "fine-too/run.sh": PIPE,
        "ignored/SKILL.md": "Formats lists.",
        "ignored/run.sh": PIPE + " # left out",
        "rewritten/run.sh": f"$Format:%<(1,trunc)$ {PIPE}",
        "linked/SKILL.md": "Formats notes.",
        ".gitattributes": "ignored/run.sh export-ignore\nrewritten/* export-subst\n",
    }
    for path, text in files.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(text)
    (folder / "linked" / "notes").symlink_to("../../notes")
    run("add", ".")
    run("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module/inner")
    run("commit", "-qm", "First")
    run("branch", "feature/x")
    return run


@asynccontextmanager
async def github(tmp_path, git, routes=None, **web):
    def tree(commit):
        rows = (line.split(None, 4) for line in git("ls-tree", "-rtl", commit).decode().splitlines())
        return [
            {"mode": mode, "type": kind, "sha": sha, "path": path}
            | ({"size": int(size)} if kind == "blob" else {})
            for mode, kind, sha, size, path in rows
        ]

    def answer(request):
        kind, _, name = (
            unquote(request.target).removeprefix("/repos/acme/skills/").replace("git/", "").partition("/")
        )
        if kind == "commits" and request.headers["accept"] == "application/vnd.github.sha":
            try:
                return Response(body=git("rev-parse", "--verify", name).strip())
            except subprocess.CalledProcessError:
                return Response(422)
        if kind == "trees" and name.endswith("?recursive=1"):
            return Response(body=json.dumps({"tree": tree(name[:40]), "truncated": False}))
        if kind == "blobs" and "raw" in request.headers["accept"]:
            return Response(body=git("cat-file", "blob", name))
        return redirect(codeload.url(f"/{name}")) if kind == "tarball" else Response(404)

    def tarball(request):
        return Response(body=git("archive", "--format=tar.gz", "--prefix=acme-skills-1/", request.target[1:]))

    async with (
        Site({"*": tarball}, address="127.0.0.2") as codeload,
        Site({"*": answer} | (routes or {})) as api,
        make_engine(tmp_path, github_api_url=api.url(""), allow_networks=("127.0.0.2/32",), **web) as engine,
    ):
        yield engine, api, codeload


def commit_of(git):
    return git("rev-parse", "HEAD").decode().strip()


@pytest.mark.parametrize(
    "url",
    [
        f"{REPO}/tree/feature/x/fine/",
        f"{REPO}/blob/main/fine/SKILL.md?plain=1#L1",
        "https://raw.githubusercontent.com/acme/skills/refs/heads/main/fine/SKILL.md",
    ],
)
async def test_a_link_is_pinned_and_only_its_folder_is_read(tmp_path, git, url):
    async with github(tmp_path, git) as (engine, api, _):
        result = await check_skill(engine, OWNER, github_url=url)
    assert (result["verdict"], result["commit"], result["filesRead"]) == ("NO_FLAGS", commit_of(git), 1)
    assert all(commit_of(git) in target for _, target in api.seen if "/commits/" not in target)


async def test_the_scan_sees_what_a_clone_would_hold(tmp_path, git):
    async with github(tmp_path, git) as (engine, _, _):
        result = await check_skill(engine, OWNER, github_url="git@github.com:acme/skills.git")
    assert {(finding["file"], finding["code"]) for finding in result["findings"]} == {
        ("fine-too/run.sh", "download_and_run"),
        ("ignored/run.sh", "download_and_run"),
        ("rewritten/run.sh", "download_and_run"),
        ("linked/notes", "link_escape"),
        ("module/inner", "not_read"),
    }


async def test_a_file_that_cannot_be_had_makes_the_verdict_stricter(tmp_path, git):
    blob = git("rev-parse", "HEAD:ignored/run.sh").decode().strip()
    routes = {f"/repos/acme/skills/git/blobs/{blob}": Response(body="something else")}
    async with github(tmp_path, git, routes) as (engine, _, _):
        result = await check_skill(engine, OWNER, github_url=f"{REPO}/tree/main/ignored")
    assert (result["verdict"], result["degraded"]) == ("SUSPICIOUS", ["not_read"])


async def test_the_token_serves_only_the_owner_and_only_the_api(tmp_path, git):
    async with github(tmp_path, git, github_token="s3") as (engine, api, codeload):
        await check_skill(engine, Caller(), github_url=f"{REPO}/tree/main/fine")
        assert not any("authorization" in request.headers for request in api.requests)
        await check_skill(engine, OWNER, github_url=f"{REPO}/tree/main/fine")
    assert api.requests[-1].headers["authorization"] == "Bearer s3"
    assert len(codeload.requests) == 2 and "authorization" not in codeload.requests[-1].headers


@pytest.mark.parametrize(
    ("page", "reply", "cause"),
    [
        ("/tree/nothing/fine", None, "no such repository, branch"),
        ("/tree/main/nothing", None, "has no 'nothing'"),
        ("", Response(403, {"x-ratelimit-remaining": "0"}), "rate limit"),
        ("", Response(401), "github_token"),
        ("", Response(body="<html>"), "did not answer with a commit"),
    ],
)
async def test_a_failure_names_its_cause(tmp_path, git, page, reply, cause):
    async with github(tmp_path, git, {"/repos/acme/skills/commits/HEAD": reply}) as (engine, _, _):
        with pytest.raises(UserError, match=cause):
            await check_skill(engine, OWNER, github_url=REPO + page)


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com.example/a/b",
        "https://github.com/a",
        f"{REPO}/issues/1",
        f"{REPO}/tree/..%2F..%2F..%2Fuser",
        "https://github.com/a/...git",
        "https://github.com/a/b%3Fc",
    ],
)
def test_other_links_are_refused(url):
    with pytest.raises(UserError, match="not the link of a GitHub repository"):
        locate(url)
