"""The loop inside a worker process: read a call, write its outcome, until the parent closes the pipe."""

import os
import pickle
import struct
import sys
from contextlib import suppress

HEADER = struct.Struct("!Q")
MAX_MEMORY_BYTES = 2 << 30
# A tenth of a contended core. The lowest priority would starve fetches whenever the machine is busy.
NICENESS = 10
BELOW_NORMAL_PRIORITY_CLASS = 0x4000


def frame(value: object) -> bytes:
    data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return HEADER.pack(len(data)) + data


def give_way() -> None:
    """Leave the processor and the memory to the DNS workers."""
    if sys.platform == "win32":
        import ctypes

        this_process = ctypes.c_void_p(-1)
        ctypes.windll.kernel32.SetPriorityClass(this_process, BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(NICENESS)
    if sys.platform == "linux":
        import resource

        with suppress(OSError):  # A sandbox may forbid the call.
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        with suppress(ValueError):  # A stricter limit is in force already.
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
        # A core file would put the page on disk.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def serve() -> None:
    calls, outcomes = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr
    while header := calls.read(HEADER.size):
        function, args = pickle.loads(calls.read(*HEADER.unpack(header)))
        try:
            outcome = (True, function(*args))
        except MemoryError:
            return
        except Exception as error:
            outcome = (False, error)
        outcomes.write(frame(outcome))
        outcomes.flush()


if __name__ == "__main__":
    give_way()
    serve()
