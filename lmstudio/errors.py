"""The errors that every layer shares."""


class InputError(ValueError):
    """Bad input. The message is one line for the user: the cause, and what to do."""


class Cancelled(Exception):
    """Raised inside a job whose result is no longer wanted."""


def describe(error: BaseException) -> str:
    """One line about a failure, fit to show beside its cause."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Try a smaller text, order or network."
    return f"Unexpected error ({type(error).__name__}): {error}"
