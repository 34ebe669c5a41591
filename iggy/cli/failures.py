"""End a command with one message and status 2, rather than a traceback."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from iggy.errors import IggyError


@contextmanager
def plain_errors() -> Iterator[None]:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every console has every letter.
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # Python would complain again when it flushes stdout on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (IggyError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
