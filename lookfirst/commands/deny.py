"""`lookfirst deny`"""

from argparse import ArgumentParser, Namespace

from lookfirst.commands.stored import add_rule_arguments, run_rules


def add_arguments(parser: ArgumentParser) -> None:
    add_rule_arguments(parser)


def run(args: Namespace) -> int:
    return run_rules(args, "deny")
