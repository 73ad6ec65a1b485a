"""The program: `harrec`, or `python -m harrec.main`."""

import os
import signal
import sys
from collections.abc import Sequence

from harrec.cli import usage
from harrec.cli.commands import COMMANDS
from harrec.console import say, show
from harrec.errors import HarrecError


def main(arguments: Sequence[str]) -> int:
    """Runs one command, and returns its exit status."""
    try:
        if not arguments or {"-h", "--help", "-help", "--helpfull", "--helpshort"} & set(arguments):
            show(usage.help_text(next((word for word in arguments if word in COMMANDS), None)))
            return 0 if arguments else 2
        call = usage.read_call(arguments)
        return COMMANDS[call.command].run(call) or 0
    except HarrecError as error:
        say(f"Error: {error}")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        say(f"Error: {error.filename or 'a file'}: {error.strerror or error}. Check the path and the disk.")
    except KeyboardInterrupt:
        say("\nStopped. What was finished is kept: the same command carries on.")
        return 130
    return 1


def run() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    status = main(sys.argv[1:])
    if status == 128 + signal.SIGINT:  # Threads may be in the middle of a clip. Every write is atomic, so do not wait.
        sys.stdout.flush()
        os._exit(status)
    sys.exit(status)


if __name__ == "__main__":
    run()
