"""False alarms and speed of the skill scanner, on published skills and installed code, offline."""

import json
import lzma
import os
import random
import shutil
import statistics
import sysconfig
import time
from argparse import ArgumentParser
from collections.abc import Iterable
from pathlib import Path

from engine.skills.bundle import Bundle
from engine.skills.review import review

SKILLS = Path(__file__).resolve().parents[2] / "shared/data/skills/ordinary.jsonl.xz"
FILES_PER_LANGUAGE = 900
FILES_PER_SKILL = 3
SCRIPT_BYTES = range(500, 60_000)

Files = list[tuple[str, bytes]]


def published() -> list[Files]:
    with lzma.open(SKILLS, "rt", encoding="utf-8") as lines:
        return [[(path, text.encode()) for path, text in json.loads(line)["files"].items()] for line in lines]


def installed() -> dict[str, Iterable[Path]]:
    packages = Path(sysconfig.get_path("purelib"))
    programs = (
        path for folder in ("/usr/bin", "/usr/sbin", "/var/lib/dpkg/info") for path in Path(folder).glob("*")
    )
    npm = Path(shutil.which("npm") or packages).resolve().parents[1]
    return {
        "Python": packages.rglob("*.py"),
        "Shell": filter(is_shell_script, programs),
        "JavaScript": [*packages.rglob("*.js"), *(npm.rglob("*.js") if npm.name == "npm" else ())],
    }


def is_shell_script(path: Path) -> bool:
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as stream:
        first = stream.readline(100)
    return first.startswith(b"#!") and b"sh" in first


def as_skills(paths: Iterable[Path], seed: int) -> list[Files]:
    scripts = sorted(path for path in paths if path.is_file() and path.stat().st_size in SCRIPT_BYTES)
    chosen = random.Random(seed).sample(scripts, min(len(scripts), FILES_PER_LANGUAGE))
    files = [(f"scripts/{path.parent.name}/{path.name}", path.read_bytes()) for path in chosen]
    return [files[start : start + FILES_PER_SKILL] for start in range(0, len(files), FILES_PER_SKILL)]


def row(title: str, skills: list[Files], show: bool) -> None:
    high = medium = 0
    times = []
    for files in skills:
        start = time.process_time()
        flags = review(Bundle(files=list(files))).flags
        times.append((time.process_time() - start) * 1000)
        severities = {flag.severity for flag in flags}
        high += "high" in severities
        medium += "high" not in severities and "medium" in severities
        for flag in flags if show else ():
            if flag.severity != "low":
                print("   ", flag.severity, flag.code, flag.file, flag.line, ascii(flag.quote[:120]))
    count, size = len(skills), statistics.median(sum(len(data) for _, data in files) for files in skills)
    print(
        f"| {title} | {count} | {high} ({high / count:.1%}) | {medium} ({medium / count:.1%}) "
        f"| {size / 1000:,.0f} kB | {statistics.median(times):,.0f} ms | {max(times):,.0f} ms |"
    )


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="which sample of installed files")
    parser.add_argument("--show", action="store_true", help="list the findings")
    args = parser.parse_args()
    skills = published()
    review(Bundle(files=list(skills[0])))
    print(
        "| Set | Skills | High | Medium at worst | Median size | Median CPU | Most CPU |\n|---"
        + "|--:" * 6
        + "|"
    )
    row("Published skills", skills, args.show)
    for language, paths in installed().items():
        if samples := as_skills(paths, args.seed):
            row(f"{language}, {FILES_PER_SKILL} files a skill", samples, args.show)
    everything = [(f"{number}/{path}", data) for number, files in enumerate(skills) for path, data in files]
    row("All published skills as one", [everything], False)


if __name__ == "__main__":
    main()
