import json
import os
import subprocess
import zipfile
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.skills import archives
from engine.skills.disk import read_path
from engine.skills.review import review
from lookfirst.cli import main
from tests import needs
from tests.skills.packing import as_tar, as_zip
from tests.skills.samples import PIPE

SKILL = {"s/SKILL.md": b"Formats tables.", "s/run.sh": PIPE.encode()}
PACKERS = [as_zip, *(partial(as_tar, compression=kind) for kind in ("", "gz", "bz2", "xz"))]


def found(source):
    return {(flag.file, flag.code) for flag in review(source).flags}


@pytest.mark.parametrize("pack", PACKERS)
def test_every_kind_of_archive_is_read(pack):
    assert found(pack(SKILL)) == {("s/run.sh", "download_and_run")}


@pytest.mark.parametrize("pack", [as_zip, as_tar])
def test_paths_and_links_that_leave_the_folder(pack):
    files = {
        "../x": b"",
        "a/in": "../b",
        "b": b"",
        "up": "../y",
        "root": "/etc/hostname",
        "dot": ".",
        "via": "dot/..",
    }
    assert found(pack(files)) == {
        ("../x", "path_escape"),
        *((name, "link_escape") for name in ("up", "root", "via")),
    }


def test_inner_archives_are_read_to_a_depth():
    inner = as_zip(SKILL)
    assert found(as_tar({"a.docx": inner})) == {("a.docx!/s/run.sh", "download_and_run")}
    assert found(as_zip({"a": as_zip({"b": as_zip({"c": inner})})})) == {("a!/b!/c", "not_read")}


def test_a_script_cannot_pass_for_an_archive():
    both = as_tar({f"\n{PIPE}\n": b""}, "")
    assert ("run.sh", "download_and_run") in found(as_zip({"run.sh": both}))
    assert ("SKILL.md", "not_read") in found(as_zip({"SKILL.md": as_zip({"a": b""})}))


def test_a_file_cannot_hide_behind_a_twin():
    assert found(as_zip({"a": b"x", "./a": PIPE.encode()})) == {
        ("./a", "duplicate_path"),
        ("./a", "download_and_run"),
    }


def test_what_cannot_be_read_is_flagged(monkeypatch):
    encrypted = bytearray(as_zip({"a": b"text"}))
    encrypted[encrypted.rindex(b"PK\1\2") + 8] |= 1
    assert found(bytes(encrypted)) == {("a", "not_read")}
    assert found(as_zip({"a": b"text"}, zipfile.ZIP_BZIP2)) == {("a", "not_read")}
    assert found(as_zip({"a": bytes(9 << 20)})) == {("a", "not_read")}
    assert found(as_tar({"a": b"text"}, "") + as_tar(SKILL, "")) == {("", "not_read")}
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 100_000)
    assert found(as_tar({"a": b"x" * 200_000})) == {("", "not_read")}


@given(st.sampled_from(PACKERS), st.integers(0, 1200), st.binary(max_size=4), st.booleans())
def test_a_damaged_archive_never_raises(pack, offset, noise, cut):
    data = pack(SKILL)
    result = review(data[:offset] + noise + (b"" if cut else data[offset + len(noise) :]))
    assert result.files_read or result.flags


def test_a_folder_is_read_without_following_links_or_opening_pipes(tmp_path):
    (tmp_path / "outside.sh").write_text(PIPE)
    skill = tmp_path / "skill"
    (skill / ".hidden").mkdir(parents=True)
    (skill / ".hidden" / "run.sh").write_text(PIPE)
    (skill / "leak").symlink_to(tmp_path / "outside.sh")
    (skill / "same").symlink_to(".hidden")
    os.mkfifo(skill / "pipe")
    assert found(read_path(skill)) == {
        (".hidden/run.sh", "download_and_run"),
        ("leak", "link_escape"),
        ("pipe", "not_read"),
    }


def test_a_clone_is_read_with_its_hooks_and_without_its_history(tmp_path):
    subprocess.run([needs.program("git"), "init", "-q", tmp_path], check=True)
    (tmp_path / ".git" / "hooks").mkdir(exist_ok=True)
    (tmp_path / ".git" / "hooks" / "post-checkout").write_text(PIPE)
    assert found(read_path(tmp_path)) == {
        (".git", "git_folder"),
        (".git/hooks/post-checkout", "download_and_run"),
    }


def test_the_command_takes_folders_files_and_archives(tmp_path, capsys):
    config = tmp_path / "lookfirst.toml"
    config.write_text('state_dir = "state"\nfeeds = []\n[upstream]\nservers = ["udp://127.0.0.2:5300"]\n')
    for name in ("fine", "empty"):
        (tmp_path / name).mkdir()
    (tmp_path / "fine" / "SKILL.md").write_text("Formats tables.")
    (tmp_path / "bad.skill").write_bytes(as_zip(SKILL))

    def run(*names, options=("--json",)):
        status = main(
            ["skill", "--config", str(config), "--offline", *options, *(str(tmp_path / n) for n in names)]
        )
        return status, capsys.readouterr().out.splitlines()

    assert run("fine", "fine/SKILL.md")[0] == 0
    status, lines = run("bad.skill", "fine")
    assert (status, [json.loads(line)["verdict"] for line in lines]) == (1, ["DANGEROUS", "NO_FLAGS"])
    status, lines = run("missing", "empty")
    assert status == 2 and "No such file" in lines[0] and "no files" in lines[1]
    (tmp_path / "cut.zip").touch()
    assert run("cut.zip")[0] == 2
    assert "s/run.sh:1 [download_and_run]" in run("bad.skill", options=())[1][2]
