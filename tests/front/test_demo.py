"""Everything that the demo prints works when it is pasted into a shell."""

import signal
import subprocess
import sys
from pathlib import Path

from tests import needs
from tests.demo import things_to_try


def test_every_printed_command_shows_what_it_promises(demo):
    needs.program("dig")
    needs.program("curl")
    with subprocess.Popen(
        [sys.executable, "-m", "tests.demo"], cwd=needs.ROOT, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            lines = []
            for line in process.stdout:
                if line.startswith("Press Ctrl-C"):
                    break
                lines.append(line.strip())
            exports = [line for line in lines if line.startswith("export ")]
            for title, _, promised in things_to_try(demo):
                command = lines[lines.index(f"# {title}") + 1]
                script = "\n".join([*exports, command])
                done = subprocess.run(["sh", "-c", script], cwd="/", capture_output=True, text=True)
                assert done.returncode in (0, 1), done.stderr
                assert promised in done.stdout, command
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    assert not Path(exports[0].split()[1].removeprefix("DEMO=")).exists()
