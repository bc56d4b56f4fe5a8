"""How TunaCode tells which project a session belongs to."""

from __future__ import annotations

import os
from pathlib import Path

from ...system.paths import is_foreign


def project_id(project: str) -> str:
    """TunaCode lists the files that begin with this hash of the repository's folder, or else of the working folder."""
    from hashlib import sha256

    folders = () if is_foreign(project) else (Path(project), *Path(project).parents)
    top = next((str(folder) for folder in folders if os.path.exists(folder / ".git")), project)
    return sha256(top.encode(errors="replace")).hexdigest()[:16]
