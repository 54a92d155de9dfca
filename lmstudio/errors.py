"""The errors that every layer shares."""

from importlib.util import find_spec

#: Ends a message on a fault of the installation. The command itself has the user's paths in it,
#: so it stays out of messages, which saved files and reports keep.
SEE_DOCTOR = "Help › Check this computer, or lmstudio doctor, says how to mend it."


class InputError(ValueError):
    """Bad input. The message is one line for the user: the cause, and what to do."""


class Cancelled(Exception):
    """Raised inside a job whose result is no longer wanted."""


def require_library(name: str, job: str) -> None:
    """For the libraries that pyproject.toml leaves out on a system for which they are not made."""
    if find_spec(name) is None:
        raise InputError(
            f"{job} needs the {name} library, which is not installed. Some systems have no build "
            "of it: see Installing, in the manual."
        )


def is_unexpected(error: BaseException) -> bool:
    """Whether it is a fault of the program, and so belongs in the error log."""
    return not isinstance(error, InputError | MemoryError)


def describe(error: BaseException) -> str:
    """One line about a failure, fit to show beside its cause."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Try a smaller text, order or network."
    words = str(error).strip().partition("\n")[0][:200]
    return f"Something went wrong inside the program ({type(error).__name__}: {words})."
