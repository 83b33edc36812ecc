"""Starting and reloading when nothing can be written."""

import shlex
import subprocess

import pytest

from tests import needs
from tests.node import LOOKFIRST, Node
from tests.resolver.rig import errors

FEED = 'feeds = [{name = "mine", source = "list.txt"}]\n'
READ_ONLY = "mount --bind state state && mount -o remount,bind,ro state"
FULL = (
    "cp -a state kept && mount -t tmpfs -o size=256k full state && cp -a kept/. state "
    "&& ! cat /dev/zero >state/filler"
)


def after_mounts(directory, commands):
    """A command prefix whose mounts no other process sees."""
    needs.namespace()
    (directory / "list.txt").write_text("ads.example\n")
    (directory / "state").mkdir(exist_ok=True)
    script = f'cd {shlex.quote(str(directory))} && {commands} && exec "$@"'
    return [needs.program("unshare"), "--mount", "sh", "-c", script, "sh"]


@pytest.mark.parametrize("mounts", [READ_ONLY, FULL])
def test_a_list_that_cannot_be_put_in_force_stops_the_start(tmp_path, mounts):
    command = [*after_mounts(tmp_path, mounts), *LOOKFIRST, "serve", "--config"]
    node = Node(tmp_path, FEED, web=False)
    result = subprocess.run([*command, node.config], capture_output=True, text=True, timeout=60)
    assert result.returncode == 2
    assert "not serving without the feed mine" in result.stderr


@pytest.mark.parametrize("mounts", [READ_ONLY, FULL])
def test_the_saved_index_serves(tmp_path, mounts):
    node = Node(tmp_path, FEED, web=False, prefix=after_mounts(tmp_path, mounts))
    assert node.cli("why", "ads.example").returncode == 0
    with node:
        assert errors(node.query("ads.example")) == [(15, "ads: mine")]
        if mounts == READ_ONLY:
            assert node.reload(FEED + 'filter.deny = ["bad.example"]')
            assert errors(node.query("bad.example")) == [(15, "deny: operator")]


def test_a_start_needs_no_temporary_folder(tmp_path):
    prefix = after_mounts(tmp_path, f"{READ_ONLY} && mount -t tmpfs memory /dev/shm")
    environment = {"RUNTIME_DIRECTORY": str(tmp_path / "state")}
    with Node(tmp_path, web=False, prefix=prefix, environment=environment) as node:
        assert errors(node.query("blocked.lookfirst.test")) == [(15, "test: built-in")]
