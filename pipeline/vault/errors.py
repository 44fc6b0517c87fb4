"""The failures that a person can act on. Anything else is a bug and keeps its traceback."""


class VaultError(Exception):
    """Its message says what happened and what to do, and is shown as it is."""


class Changed(VaultError):
    """A file is no longer what it was when read, so it was left alone."""

    def __init__(self, path: object) -> None:
        super().__init__(f"{path} changed while it was being worked on, and was left as it is")


def reason_of(error: Exception) -> str:
    """Without the path that the system puts in its own errors, which may be a private one."""
    return getattr(error, "strerror", None) or str(error)
