"""The command `id3rs`: a thin layer over the Python API."""

import io
import os
import re
import sys
import warnings
from collections.abc import Sequence

from id3rs import _core
from id3rs._cli.arguments import FLAGS, build_parser
from id3rs._files.file import escaped

BAD_DATA, MISUSE = 1, 2
# What a shell reports for a program that SIGINT or SIGPIPE ended.
INTERRUPTED, CLOSED_PIPE = 130, 141

# Quoted text is matched first, so that a user's own values are never reworded.
_KEYWORD = re.compile(r'"(?:[^"\\]|\\.)*"|\b(?P<name>[a-z_]+)=(?P<value>"[^"]*"|True|False)?')


def _as_flag(match: re.Match[str]) -> str:
    name, value = match["name"], match["value"]
    if name not in FLAGS:
        return match[0]
    if value in (None, "True", "False"):
        return FLAGS[name].replace("--", "--no-") if value == "False" else FLAGS[name]
    return f"{FLAGS[name]} {value[1:-1]}"


def _say(kind: str, message: object) -> None:
    """Print a message with any keyword of the Python API spelled as its flag."""
    print(f"id3rs: {kind}: {escaped(_KEYWORD.sub(_as_flag, str(message)))}", file=sys.stderr)


def _run(argv: Sequence[str] | None) -> int:
    try:
        arguments = build_parser().parse_args(argv)
    except SystemExit as exit:
        return int(exit.code or 0)
    from id3rs._cli import commands

    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = lambda message, *_, **__: _say("warning", message)
        getattr(commands, arguments.command)(arguments)
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = _run(argv)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return CLOSED_PIPE
    except KeyboardInterrupt:
        return INTERRUPTED
    except (_core.OptionError, ImportError) as error:
        _say("error", error)
        return MISUSE
    except OSError as error:
        _say("error", f"{error.filename}: {error.strerror}" if error.filename else error)
        return BAD_DATA
    except (_core.Error, UnicodeError, MemoryError) as error:
        _say("error", str(error) or "out of memory")
        return BAD_DATA
