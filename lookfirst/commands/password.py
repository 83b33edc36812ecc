"""`lookfirst password`"""

from argparse import ArgumentParser, Namespace

from feeds.errors import UserError
from lookfirst.commands.common import add_common, emit, items
from lookfirst.commands.stored import open_database
from lookfirst.installation import console_address
from lookfirst.settings import load_settings
from mcp_server.store.admin import AdminStore, setup_link


def add_arguments(parser: ArgumentParser) -> None:
    add_common(parser)
    parser.add_argument(
        "source",
        nargs="?",
        choices=["-"],
        help="read the new password from standard input, instead of printing a set-up link",
    )


def run(args: Namespace) -> int:
    settings = load_settings(args.config)
    if settings.auth.admin_password:
        raise UserError("the password comes from auth.admin_password or its variable; change it there")
    with open_database(args, settings) as database:
        admin = AdminStore(database)
        if args.source:
            admin.set_password(next(items(["-"]), ""))
            link, text = None, "The password is set, and every session has ended."
        else:
            address = console_address(settings)
            link = setup_link(address, admin.reset_password())
            text = f"The old password and its sessions have ended. Choose a new one, within a day:\n  {link}"
    emit(args, {"setup_link": link}, lambda _: text)
    return 0
