"""The errors that stop a job, and their wording for the user."""

import os
from typing import NamedTuple

DEBUG = "TRANSCRIPT_DOCTOR_DEBUG"


class DoctorError(Exception):
    """The job could not be done. The message is written for the user; `details` are further lines of it."""

    def __init__(self, message: str = "", *details: str) -> None:
        super().__init__(message)
        self.details = details


def reason(error: Exception) -> str:
    """The error in a few words. For an unexpected error, also print the traceback if the debug variable is set."""
    if isinstance(error, DoctorError):
        return str(error)
    if isinstance(error, FileNotFoundError) and error.filename is None and error.errno:  # from os.getcwd
        return "the working folder has been deleted; give absolute paths, or change to another folder"
    if isinstance(error, OSError):
        return error.strerror or str(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    if os.environ.get(DEBUG):
        import traceback

        traceback.print_exception(error)
    return f"internal error ({type(error).__name__}); please report it, with the output under {DEBUG}=1"


class Failure(NamedTuple):
    """A path on which a job could not be done, and the reason."""

    path: str
    message: str
