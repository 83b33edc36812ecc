"""`lookfirst doctor`"""

import asyncio
from argparse import ArgumentParser, Namespace

from lookfirst.checks import check_settings
from lookfirst.commands.common import Result, add_common, emit, settings_for
from lookfirst.doctor.files import check_certificate, check_lists
from lookfirst.doctor.finding import Finding
from lookfirst.doctor.machine import check_port, check_system
from lookfirst.doctor.resolving import check_resolving
from lookfirst.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    add_common(parser)


def run(args: Namespace) -> int:
    settings = settings_for(args)
    check_settings(settings)
    findings = asyncio.run(_check_network(settings, args.offline))
    findings += check_lists(settings) + check_certificate(settings)
    for finding in findings:
        emit(args, finding._asdict(), _describe)
    return int(any(finding.status in ("warning", "problem") for finding in findings))


async def _check_network(settings: Settings, offline: bool) -> list[Finding]:
    if offline:
        unasked = ("upstream", "clock", "validation", "system")
        skipped = [Finding(check, "skipped", "--offline forbids asking") for check in unasked]
        return await check_port(settings, offline) + skipped
    groups = await asyncio.gather(
        check_port(settings, offline), check_resolving(settings), check_system(settings)
    )
    return [finding for group in groups for finding in group]


def _describe(finding: Result) -> str:
    line = f"{finding['status']:9}{finding['check']:13}{finding['detail']}"
    return f"{line}\n{'':22}{finding['remedy']}" if finding["remedy"] else line
