"""`lookfirst mcp`"""

from argparse import ArgumentParser, Namespace

from lookfirst.commands.common import add_common


def add_arguments(parser: ArgumentParser) -> None:
    add_common(parser)


def run(args: Namespace) -> int:
    import asyncio

    from lookfirst.stdio import StdioNode

    asyncio.run(StdioNode(args).serve())
    return 0
