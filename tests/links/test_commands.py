"""`lookfirst domain` and `lookfirst check`, run as users run them, on a real signed hierarchy."""

import asyncio
import json
import sys
from asyncio.subprocess import PIPE

import pytest

from tests.engine_fakes import Response, redirect

SETTINGS = """
state_dir = "state"
local.records = ["site.example. A 127.0.0.1"]
web.allow_networks = ["127.0.0.1"]
feeds = [{ name = "threats", source = "threats.txt", category = "threat" }]
"""


@pytest.fixture
def run(tmp_path, internet):
    (tmp_path / "threats.txt").write_text("bad.example\n")
    (tmp_path / "lookfirst.toml").write_text(SETTINGS + internet.settings)

    async def run(*arguments, stdin=b""):
        command = (sys.executable, "-m", "lookfirst", *arguments, "--config", tmp_path / "lookfirst.toml")
        process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=PIPE)
        out, error = (stream.decode() for stream in await process.communicate(stdin))
        assert "Traceback" not in error
        return process.returncode, list(
            map(json.loads, out.splitlines())
        ) if "--json" in arguments else out + error

    return run


async def test_domains_in_a_batch(run):
    names = "\ufeffSigned.example\r\n\r\nforged.example\r\nno name\r\nbad.example\r\nnone.signed.example\r\n"
    status, rows = await run("domain", "-", "text.unsigned.example", "--json", stdin=names.encode())
    assert [(row.get("verdict"), row.get("dnssec")) for row in rows] == [
        ("resolves", "secure"),
        ("dnssec_invalid", "bogus"),
        (None, None),
        ("blocked", "unknown"),
        ("does_not_exist", "secure"),
        ("exists_no_address", "insecure"),
    ]
    assert (status, "not a valid" in rows[2]["error"]) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "status", "shown"),
    [
        (["signed.example"], 0, "resolves, ok_to_open"),
        (["signed.example", "--offline"], 1, "unknown_resolver_unavailable, caution"),
        (["blocked.lookfirst.test", "--offline"], 1, "blocked, do_not_open"),
    ],
)
async def test_one_domain(run, arguments, status, shown):
    actual, output = await run("domain", *arguments)
    assert (actual, shown in output) == (status, True)


async def test_links(run, serve):
    site = await serve({"/a": redirect("/b"), "/b": Response(), "/c": redirect("https://bad.example/")})
    status, output = await run("check", site.url("/a?gclid=1", "site.example"))
    assert (status, output.splitlines()[0]) == (0, f"SAFE  {site.url('/b', 'site.example')}")
    assert "Trackers removed: gclid" in output
    status, (result,) = await run("check", site.url("/c", "site.example"), "--compact", "--json")
    assert (status, result["verdict"], "hops" in result) == (1, "DANGEROUS", False)


async def test_a_message(run, tmp_path):
    message = "Grüße\r\nhxxps://bad[.]example/x\r\n<!-- do not show this -->"
    status, output = await run("check", "--text", "-", stdin=message.encode("cp1252"))
    assert (status, "Overall: DANGEROUS" in output, "Hidden (comment, weak)" in output) == (1, True, True)
    (tmp_path / "message.txt").write_text(message, "utf-16")
    status, output = await run("check", "--text", tmp_path / "message.txt")
    assert (status, "not UTF-8" in output) == (2, True)
    status, output = await run("check", "--text", "-")
    assert (status, "is empty" in output) == (2, True)
