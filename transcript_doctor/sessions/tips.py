"""The row that a user names with `--tip`."""

from __future__ import annotations

from ..core.session import Session
from ..errors import DoctorError


def resolve_tip(session: Session, prefix: str) -> str:
    """The id of the one row that the argument of --tip names."""
    ids = {row.id for row in session.entries if row.id.startswith(prefix)}
    if prefix in ids or len(ids) == 1:
        return prefix if prefix in ids else ids.pop()
    raise DoctorError(f"--tip {prefix!r} matches {len(ids) or 'no'} rows; `transcript-doctor show` lists the branches")
