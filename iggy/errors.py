"""The one error type that users see."""


class IggyError(Exception):
    """A mistake the user can mend. The message names the cause and the fix."""


def first_line(error: BaseException) -> str:
    """A library's error, short enough to quote in a message."""
    lines = str(error).strip().splitlines()
    return lines[0][:200].rstrip(".") if lines else type(error).__name__
