"""Child processes of the supervisor. They are forked, which shares its memory and skips a Python start-up."""

import contextlib
import os
import signal
import struct
import sys
import time
import traceback
from collections.abc import Callable

from feeds.errors import UserError
from feeds.log import say

HANDLED_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGCHLD)
_PR_SET_PDEATHSIG = 1
_PR_SET_NAME = 15
_SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}
_SLICE_NANOSECONDS = 100_000


class Child:
    def __init__(self, name: str, work: Callable[[], object]) -> None:
        self.name = name
        self.started = time.monotonic()
        self.status: int | None = None
        # Held back until the child has dropped our handlers, which would swallow them.
        signal.pthread_sigmask(signal.SIG_BLOCK, HANDLED_SIGNALS)
        self.pid = os.fork()
        if self.pid == 0:
            os._exit(_live(name, work))
        signal.pthread_sigmask(signal.SIG_UNBLOCK, HANDLED_SIGNALS)

    def running(self) -> bool:
        if self.status is None:
            pid, status = os.waitpid(self.pid, os.WNOHANG)
            if pid:
                self.status = os.waitstatus_to_exitcode(status)
        return self.status is None

    def send(self, number: int) -> None:
        if self.running():
            os.kill(self.pid, number)

    def ending(self) -> str:
        status = self.status or 0
        return (
            f"was killed by {signal.Signals(-status).name}" if status < 0 else f"ended with status {status}"
        )


def _live(name: str, work: Callable[[], object]) -> int:
    try:
        signal.set_wakeup_fd(-1)
        for number in HANDLED_SIGNALS:
            # A terminal sends these two to the whole group. The supervisor passes on what they mean.
            from_terminal = number in (signal.SIGHUP, signal.SIGINT)
            signal.signal(number, signal.SIG_IGN if from_terminal else signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, HANDLED_SIGNALS)
        if sys.platform == "linux":
            import ctypes

            libc = ctypes.CDLL(None)
            # An orphan would hold the ports against the next `serve`.
            libc.prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
            libc.prctl(_PR_SET_NAME, f"lf-{name}".encode())
        work()
        return 0
    except (UserError, OSError) as error:
        say(str(error))
    except BaseException:
        with contextlib.suppress(OSError):
            traceback.print_exc()
    return 2


def run_module(module: str, *arguments: str) -> None:
    """Replace this child with a fresh interpreter. -P keeps the working folder off the import path."""
    os.execv(sys.executable, [sys.executable, "-P", "-m", module, *arguments])


def yield_to_workers() -> None:
    """Take about a tenth of a contested processor. Idle priority could put a reload off for ever."""
    os.nice(10)


def wake_promptly() -> None:
    """Ask for a short time slice. Since Linux 6.12 that lets a query preempt a busy neighbour at once."""
    number = _SCHED_SETATTR.get(os.uname().machine)
    if (
        sys.platform == "linux"
        and number
        and sys.maxsize > 1 << 32
        and os.sched_getscheduler(0) == os.SCHED_OTHER
    ):
        import ctypes

        attributes = struct.pack("IIQiIQQQ", 48, os.SCHED_OTHER, 0, os.nice(0), 0, _SLICE_NANOSECONDS, 0, 0)
        ctypes.CDLL(None).syscall(number, 0, attributes, 0)
