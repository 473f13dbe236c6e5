"""The `echoapp` command."""

import sys

from echoapp.cli.console import complain, with_wildcards_expanded, write_in_utf8
from echoapp.errors import InputError
from echoapp.failures import reported


def main() -> None:
    words = sys.argv[1:]
    if sys.platform == "win32":
        write_in_utf8()
        words = with_wildcards_expanded(words)
    try:
        if words:
            from echoapp.cli.commands import run_command

            run_command(words)
        else:  # Loading the parser would take a quarter of the window's start.
            from echoapp.gui.app import run
            from echoapp.gui.mode import Mode

            run([], Mode())
    except Exception as error:
        complain(error if isinstance(error, InputError) else reported(error))
        sys.exit(1)
