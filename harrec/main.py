"""The program: `harrec`, or `python -m harrec.main`."""

import contextlib
import os
import sys
from collections.abc import Sequence

import harrec
from harrec.cli import usage
from harrec.cli.commands import COMMANDS
from harrec.cli.help import help_text
from harrec.core import runtime
from harrec.core.cache import Cache
from harrec.core.errors import HarrecError
from harrec.core.progress import say, show


def main(arguments: Sequence[str]) -> int:
    """Runs one command, and returns its exit status."""
    try:
        if not arguments or {"-h", "--help", "-help", "--helpfull", "--helpshort"} & set(arguments):
            show(help_text(next((word for word in arguments if word in COMMANDS), None), "--helpfull" in arguments))
            return 0 if arguments else 2
        if "--version" in arguments:
            show(f"harrec {harrec.__version__}")
            return 0
        call = usage.read_call(arguments)
        runtime.own_the_process(Cache(call.settings))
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
    with contextlib.suppress(BrokenPipeError):
        sys.stdout.flush()
    # Every write is whole by now. TensorFlow takes a second to shut down, and after Ctrl-C threads may be at work.
    os._exit(status)


if __name__ == "__main__":
    run()
