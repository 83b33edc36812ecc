"""Every scenario passes but the ones that docs/recursion.md accounts for."""

import csv
import subprocess
import sys

import pytest

from resolver.dnssec.validator import Validator
from resolver.errors import Bogus, ResolveError
from tests import needs
from tests.replay.runner import replay

DIFFERENT = {
    "deckard": {"iter_dname_insec", "val_anchor_nx_nosig", "val_dname_bogus"},
    "unbound": {"val_anchor_nx_nosig", "val_cnameqtype", "val_cnameqtype_qmin"},
}


@pytest.mark.parametrize("suite", DIFFERENT)
def test_a_suite_passes(suite):
    folder = needs.shared(f"data/scenarios/{suite}")
    with (folder / "index.tsv").open() as index:
        flags = {row["file"]: row["flags"] or "" for row in csv.DictReader(index, delimiter="\t")}
    faults = {path.stem: replay(path) for path in folder.glob("*.rpl")}
    required = [name for name in faults if "optional-feature" not in flags[f"{name}.rpl"]]
    failed = {name: faults[name] for name in required if faults[name]}
    assert set(failed) == DIFFERENT[suite], failed
    assert len(failed) <= 0.03 * len(required)
    assert not [name for name, found in faults.items() if any("AD is set" in fault for fault in found)]
    manual = (needs.ROOT / "docs" / "recursion.md").read_text()
    assert all(f"`{name}`" in manual for name, found in faults.items() if found)


@pytest.mark.parametrize("error", [ResolveError(22, "no server answers"), Bogus(6, "anything"), KeyError()])
def test_servfail_for_another_reason_does_not_pass(monkeypatch, error):
    async def fail(*_):
        raise error

    monkeypatch.setattr(Validator, "validate", fail)
    [fault] = replay(needs.shared("data/scenarios/unbound/val_nx_nowc.rpl"))
    assert "wrong reason" in fault


def test_the_command_ends_with_the_count():
    folder = needs.shared("data/scenarios/unbound")
    files = [folder / "val_positive.rpl", folder / "val_anchor_nx_nosig.rpl", folder / "missing.rpl"]
    done = subprocess.run(
        [sys.executable, "-m", "tests.replay", *files], cwd=needs.ROOT, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "1 passed, 2 failed")
