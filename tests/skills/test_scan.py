import json
import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.lookup import OWNER, ResolverUnavailable
from engine.skills import bundle as limits
from engine.skills.bundle import Bundle
from engine.skills.check import check_skill
from engine.skills.review import review
from feeds.errors import UserError
from tests import needs
from tests.engine_fakes import FakeLookup, Site, make_engine, redirect
from tests.skills import samples


def flags(path, text):
    bundle = Bundle()
    assert bundle.admit(path, len(text))
    bundle.add(path, text if isinstance(text, bytes) else text.encode())
    return review(bundle).flags


def kinds(path, text):
    return {(flag.severity, flag.code) for flag in flags(path, text)}


async def check(engine, text, path="SKILL.md"):
    return await check_skill(engine, OWNER, files=[{"path": path, "content": text}])


@pytest.mark.parametrize(("code", "path", "text"), samples.HARMFUL, ids=lambda value: ascii(value[:40]))
def test_harmful_samples_get_a_high_flag(code, path, text):
    assert ("high", code) in kinds(path, text)


@pytest.mark.parametrize(("code", "path", "text"), samples.DOUBTFUL, ids=lambda value: ascii(value[:40]))
def test_doubtful_samples_get_a_medium_flag_and_no_high_one(code, path, text):
    found = kinds(path, text)
    assert ("medium", code) in found
    assert "high" not in dict(found)


@pytest.mark.parametrize(("path", "text"), samples.ORDINARY, ids=lambda value: value[:40])
def test_ordinary_scripts_are_not_accused(path, text):
    assert [flag for flag in flags(path, text) if flag.severity != "low"] == []


@pytest.mark.parametrize("text", samples.PROSE, ids=lambda value: ascii(value[:20]))
async def test_prose_is_not_accused(tmp_path, text):
    async with make_engine(tmp_path) as engine:
        engine.lookup.names["www.apache.org"] = ["127.0.0.1"]
        result = await check(engine, text)
    assert (result["verdict"], result["findings"]) == ("NO_FLAGS", [])


def test_at_most_one_published_skill_gets_a_high_flag():
    with lzma.open(needs.shared("data/skills/ordinary.jsonl.xz"), "rt", encoding="utf-8") as lines:
        skills = [json.loads(line)["files"] for line in lines]
    reviews = [
        review(Bundle(files=[(path, text.encode()) for path, text in files.items()])) for files in skills
    ]
    assert len(reviews) == 81
    assert sum(any(flag.severity == "high" for flag in found.flags) for found in reviews) <= 1


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("start", ["", "\ufeff"])
def test_a_flag_points_at_its_line_however_the_file_was_saved(start, ending):
    text = start + ending.join(["# Café ☕", "", "a \\", "  b", samples.PIPE])
    assert [(flag.line, flag.quote) for flag in flags("a.sh", text)] == [(5, samples.PIPE)]


def test_a_command_in_binary_data_is_found_and_the_file_counts_as_unread():
    assert kinds("a.ps1", samples.PIPE.encode("utf-16")) == {
        ("medium", "not_read"),
        ("high", "download_and_run"),
    }


def test_a_picture_is_only_noted_unless_it_holds_a_command_or_poses_as_text():
    picture = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
    assert kinds("icon.png", picture) == {("low", "media_file")}
    assert ("high", "download_and_run") in kinds("icon.png", picture + b"\n" + samples.PIPE.encode())
    assert kinds("SKILL.md", picture) == {("medium", "not_read")}


def test_decoys_cannot_push_a_sign_out_unnoticed():
    assert ("medium", "not_read") in kinds("a.sh", "curl -d x https://a.example/\n" * 2500)


async def test_the_result_names_place_and_cause_and_quotes_safely(tmp_path):
    async with make_engine(tmp_path) as engine:
        result = await check(engine, f"Intro\n{samples.PIPE} \x1b[2J{samples.TAGS}\n")
    assert (result["verdict"], result["commit"], result["filesRead"]) == ("DANGEROUS", None, 1)
    assert {(f["file"], f["line"], f["code"]) for f in result["findings"]} == {
        ("SKILL.md", 2, "download_and_run"),
        ("SKILL.md", 2, "hidden_text"),
    }
    assert all(finding["untrustedText"].isprintable() for finding in result["findings"])


async def test_links_are_followed_and_a_listed_hop_is_never_contacted(tmp_path):
    async with Site(address="127.0.0.3") as bad, Site({"*": redirect(bad.url("/", "bad.example"))}) as short:
        lookup = FakeLookup({"short.example": ["127.0.0.1"], "bad.example": ["127.0.0.3"]})
        feeds = {"threat": "bad.example"}
        async with make_engine(tmp_path, lookup, feeds, allow_networks=("127.0.0.0/8",)) as engine:
            result = await check(engine, f"Title\n\nSee [the guide]({short.url('/g', 'short.example')}).")
    assert result["verdict"] == "DANGEROUS"
    assert [(f["code"], f["line"]) for f in result["findings"]] == [("dangerous_link", 3)]
    assert [link["verdict"] for link in result["checked"]] == ["DANGEROUS"]
    assert bad.connections == 0


@pytest.mark.parametrize("text", ["get('https://bad.example.com/${ID}')", "HOST = 'bad.example.com'"])
async def test_a_listed_host_counts_however_it_is_written(tmp_path, text):
    async with make_engine(tmp_path, feeds={"threat": "bad.example.com"}) as engine:
        assert (await check(engine, text, "a.js"))["verdict"] == "DANGEROUS"


async def test_placeholders_and_local_servers_are_no_findings_and_see_no_request(tmp_path):
    async with Site() as site, make_engine(tmp_path, allow_networks=("127.0.0.0/8",)) as engine:
        text = f"Open {site.url('/reset')}, https://${{HOST}}/a, https://api.example.com/v1 or file:///tmp/a."
        result = await check(engine, text)
    assert (result["verdict"], result["findings"], site.connections) == ("NO_FLAGS", [], 0)


async def test_a_link_that_was_not_checked_rules_out_the_best_verdict(tmp_path):
    async with make_engine(
        tmp_path, FakeLookup({"*": ResolverUnavailable("offline")}), offline=True
    ) as engine:
        result = await check(engine, "See https://www.iana.org/about.")
    assert (result["verdict"], result["findings"], result["degraded"]) == ("SUSPICIOUS", [], ["offline"])


async def test_a_large_skill_is_read_to_its_end(tmp_path):
    async with make_engine(tmp_path) as engine:
        result = await check(engine, "An ordinary line.\n" * 20_000 + samples.PIPE)
    assert [(f["code"], f["line"]) for f in result["findings"]] == [("download_and_run", 20_001)]


@pytest.mark.parametrize(
    ("limit", "cause"),
    [("MAX_FILES", "files"), ("MAX_FILE_BYTES", "a file"), ("MAX_TOTAL_BYTES", "skill is over")],
)
async def test_a_file_past_a_limit_makes_the_verdict_stricter(tmp_path, monkeypatch, limit, cause):
    monkeypatch.setattr(limits, limit, 1)
    files = [{"path": "a.md", "content": "a"}, {"path": "b.md", "content": "bb"}]
    async with make_engine(tmp_path) as engine:
        result = await check_skill(engine, OWNER, files=files)
    assert (result["verdict"], result["degraded"]) == ("SUSPICIOUS", ["not_read"])
    assert result["findings"][0]["file"] == "b.md" and cause in result["findings"][0]["detail"]


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"files": []},
        {"files": [{"path": "/etc/hostname"}]},
        {"files": [{}], "github_url": "github.com/a/b"},
    ],
)
async def test_bad_arguments_are_refused_and_no_path_is_read(tmp_path, arguments):
    async with make_engine(tmp_path) as engine:
        with pytest.raises(UserError, match="path"):
            await check_skill(engine, OWNER, **arguments)


FRAGMENTS = st.sampled_from(
    [text for _, _, text in samples.HARMFUL if len(text) < 300] + ["\n", "```\n", "("]
)


@given(
    st.sampled_from(["SKILL.md", "a.py", "package.json"]),
    st.lists(FRAGMENTS | st.text(max_size=9), max_size=6),
)
def test_any_text_gives_flags_on_lines_that_exist(path, parts):
    text = "".join(parts)
    for flag in flags(path, text):
        assert 0 <= flag.line <= text.count("\n") + text.count("\r") + 1
        json.dumps(flag.as_json(), ensure_ascii=False).encode()
