"""Mistakes that a user can mend. Each message names the file or option, the cause and the cure."""


class CedtoolError(Exception):
    """Shown on the command line as one message, with no traceback."""

    exit_code = 1
    _with_flags = ""

    @property
    def with_flags(self) -> str:
        """The message as it was raised, which names options as the command line does."""
        return self._with_flags or str(self)

    def reword(self, message: str) -> None:
        self._with_flags, self.args = self.with_flags, (message,)


class InputError(CedtoolError, ValueError):
    """A file or array cannot be used."""


class OutputError(CedtoolError, OSError):
    """A result cannot be written."""


class UsageError(CedtoolError, ValueError):
    """An option is wrong whatever the data."""

    exit_code = 2
