"""What a test needs from outside the project. Without it the test skips, visibly."""

import os
import shutil
from pathlib import Path

import pytest

from tests import isolation

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"


def program(name):
    path = shutil.which(
        name,
        path=os.pathsep.join(
            [str(ROOT / "build/checkers/bin"), os.environ.get("PATH", ""), "/usr/sbin", "/sbin"]
        ),
    )
    return path or pytest.skip(f"needs the program {name}")


def shared(relative):
    path = SHARED / relative
    return path if path.exists() else pytest.skip(f"needs ../shared/{relative}")


def namespace():
    if not isolation.in_namespace:
        pytest.skip("needs a private network namespace: run as root on Linux")
