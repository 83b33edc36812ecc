import os
import resource
import subprocess
import sys

import pytest

from feeds.compile import compile_index, is_stale
from feeds.settings import FeedSettings
from tests.feeds.lists import Lists, blocks

MANY = "".join(f"n{number}.example\n" for number in range(20_000))


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def refresh_command(lists):
    tables = [f"[[feeds]]\nname = '{feed.name}'\nsource = '{feed.source[0]}'\n" for feed in lists.feeds]
    config = lists.directory / "lookfirst.toml"
    config.write_text("state_dir = 'state'\n" + "".join(tables))
    return [sys.executable, "-m", "lookfirst", "feeds", "refresh", "--offline", "--config", config]


def test_nothing_is_rebuilt_until_an_input_changes(lists):
    path = lists.add("a.example")
    assert [compile_index(lists.state, lists.feeds) for _ in range(2)] == [True, False]
    assert not is_stale(lists.state, lists.feeds)
    path.touch()
    assert not compile_index(lists.state, lists.feeds)
    before = lists.filter()
    path.write_text("b.example")
    assert is_stale(lists.state, lists.feeds)
    assert [blocks(lists.filter(), name) for name in ("a.example", "b.example")] == [False, True]
    assert len(list(lists.state.glob("index/*.bin"))) == 1
    assert blocks(before, "a.example")


@pytest.mark.parametrize("harm", [flip_a_bit, lambda path: path.write_bytes(b""), lambda path: path.unlink()])
@pytest.mark.parametrize(
    "files", ["index/*.bin", "index/manifest.json", "lists/*.json", "lists/*.gz", "*/*.*"]
)
def test_damage_to_any_state_file_is_reported_or_harmless_and_then_repaired(lists, files, harm):
    lists.add(MANY[:3000], "threat")
    lists.policy()
    for path in lists.state.glob(files):
        harm(path)
    damaged = lists.saved_policy()
    if not blocks(damaged.filter(), "n1.example"):
        assert damaged.problems and damaged.missing_threat_feeds == ["threat0"]
    lists.add("other.example")
    repaired = lists.policy()
    assert all(blocks(repaired.filter(), name) for name in MANY[:2900].split()[:-1])
    assert not repaired.problems and not is_stale(lists.state, lists.feeds)


def test_an_index_damaged_while_in_use_is_noticed_repaired_and_reported(lists, caplog):
    lists.add(MANY[:3000])
    lists.policy()
    segment = next(lists.state.glob("index/*.bin"))
    os.utime(segment, (0, 0))
    assert not compile_index(lists.state, lists.feeds) and not is_stale(lists.state, lists.feeds)
    flip_a_bit(segment)
    os.utime(segment, (1, 1))
    assert is_stale(lists.state, lists.feeds)
    assert blocks(lists.filter(), "n1.example")
    assert caplog.messages == ["lookfirst: the index of ads0 is damaged, and is being rebuilt"]


def test_a_vanished_file_keeps_its_last_copy_and_says_so(lists):
    path = lists.add("a.example")
    lists.policy()
    path.unlink()
    policy = lists.policy()
    assert blocks(policy.filter(), "a.example")
    assert policy.problems == [f"The feed ads0 keeps its last good copy: {path} does not exist."]
    path.write_text("")
    assert not blocks(lists.filter(), "a.example") and not lists.policy().problems


def test_a_feed_with_neither_file_nor_copy_stays_in_force_and_holds_up_no_other(lists):
    lost, edited = lists.add("a.example"), lists.add("b.example")
    lists.policy()
    lost.unlink()
    next(lists.state.glob("lists/ads0*.gz")).unlink()
    for name in ("c.example", "d.example"):
        edited.write_text(name)
        assert [blocks(lists.filter(), each) for each in ("a.example", "b.example", name)] == [
            True,
            False,
            True,
        ]


@pytest.mark.parametrize(("text", "category"), [("", "threat"), ("no rule at all", "ads")])
def test_a_list_that_blocks_nothing_says_so(lists, text, category):
    lists.add(text, category)
    assert "no usable rule" in lists.policy().problems[0]


def test_a_mistyped_path_is_named_and_the_other_feeds_work(lists):
    lists.feeds.append(FeedSettings(name="typo", source=(str(lists.directory / "nowhere.txt"),)))
    lists.add("a.example")
    assert blocks(lists.filter(), "a.example")
    assert "typo is not in force" in lists.policy().problems[0]


def test_changed_settings_use_the_old_index_until_they_are_compiled(lists):
    lists.add("a.example")
    lists.add("b.example")
    lists.policy()
    del lists.feeds[0]
    lists.add("c.example", name="new")
    rules = lists.saved_policy().filter()
    assert [blocks(rules, f"{name}.example") for name in "abc"] == [False, True, False]


def test_two_settings_files_can_share_a_state_folder(lists):
    other = Lists(lists.directory)
    lists.add("a.example", name="one")
    other.add("b.example", name="two")
    lists.policy()
    other.policy()
    assert not is_stale(lists.state, lists.feeds)
    assert [blocks(lists.saved_policy().filter(), name) for name in ("a.example", "b.example")] == [
        True,
        False,
    ]


def test_processes_may_compile_at_once(lists):
    lists.add(MANY)
    command = refresh_command(lists)
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert blocks(lists.saved_policy().filter(), "n19999.example")


@pytest.mark.parametrize("room", [100, 100_000], ids=["for the copy", "for the index"])
def test_with_no_room_on_disk_the_old_list_stays_and_the_next_refresh_recovers(lists, room):
    path = lists.add("old.example")
    lists.policy()
    path.write_text(MANY)
    full = subprocess.run(
        refresh_command(lists),
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert full.returncode == 2 and "older lists stay in force" in full.stderr
    assert blocks(lists.saved_policy().filter(), "old.example")
    assert not list(lists.state.rglob("*.part"))
    assert blocks(lists.filter(), "n1.example") and lists.status()["last_status"] == "ok"


def test_a_worker_loads_no_heavy_library_and_no_list_that_only_informs(lists):
    lists.add("a.example")
    lists.add(MANY, "new-domain")
    lists.policy()
    flip_a_bit(max(lists.state.glob("index/*.bin"), key=lambda path: path.stat().st_size))
    policy = lists.saved_policy()
    assert not policy.problems
    assert policy.filter().hits("n1.example") == [] and "damaged" in policy.problems[0]

    script = "import sys, feeds.policy; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split()
    assert "feeds.filter" in loaded and not {"httpx", "dns", "re2", "idna", "filelock"} & set(loaded)
