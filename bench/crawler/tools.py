"""Finds the programs and the data that the workloads need."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from process import Failure

MANUAL = "postgresql-doc"


def manuals() -> list[Path]:
    """The HTML folder of each PostgreSQL manual that is installed, with the newest last."""
    return sorted(Path("/usr/share/doc").glob("postgresql-doc-*/html"))


def require(packages: Iterable[str]) -> None:
    """Each Debian package but the manual is named after its program."""
    # Debian keeps nginx in a folder that only root has on its PATH.
    os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), "/usr/sbin"])
    missing = [
        name for name in sorted(set(packages)) if not (manuals() if name == MANUAL else shutil.which(name))
    ]
    if missing:
        raise Failure(
            f"some tools are missing. On Debian or Ubuntu: sudo apt-get install {' '.join(missing)}"
        )
