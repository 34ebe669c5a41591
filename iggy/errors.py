"""The one error type that users see."""

from importlib import import_module
from types import ModuleType


class IggyError(Exception):
    """A mistake the user can mend. The message names the cause and the fix."""


def first_line(error: BaseException) -> str:
    """A library's error, short enough to quote in a message."""
    lines = str(error).strip().splitlines()
    return lines[0][:200].rstrip(".") if lines else type(error).__name__


def missing_extra(extra: str, needed_by: str) -> IggyError:
    return IggyError(f"{needed_by} needs an extra. In Iggy's folder, run: pip install '.[{extra}]'")


def import_extra(module: str, extra: str, needed_by: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise missing_extra(extra, needed_by) from error
