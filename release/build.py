#!/usr/bin/env python3
"""Builds what a release ships for this platform: an archive of the command, its wheel, and the library's."""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
COMPLETIONS = {
    "bash": "scrapekit.bash",
    "elvish": "scrapekit.elv",
    "fish": "scrapekit.fish",
    "powershell": "_scrapekit.ps1",
    "zsh": "_scrapekit",
}


def build_wheel(package: str, profile: str, out: Path) -> Path:
    with tempfile.TemporaryDirectory() as scratch:
        command = ["maturin", "build", "--locked", "--strip", "--profile", profile, "--out", scratch]
        subprocess.run(command, cwd=CHECKOUT / package, check=True)
        [wheel] = Path(scratch).glob("*.whl")
        return Path(shutil.copy(wheel, out))


def build_archive(wheel: Path, out: Path) -> Path:
    """Takes the binary from the command's wheel, so that both ship the same one."""
    _, version, _, _, platforms = wheel.stem.split("-")
    name = f"scrapekit-{version}-{platforms.split('.')[0]}"
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(wheel) as files:
        top = Path(scratch, name)
        for folder in "man", "completions":
            (top / folder).mkdir(parents=True)
        [member] = (path for path in files.namelist() if ".data/scripts/" in path)
        binary = top / Path(member).name
        binary.write_bytes(files.read(member))
        binary.chmod(0o755)
        subprocess.run([binary, "man", "--dir", top / "man"], check=True)
        for shell, file in COMPLETIONS.items():
            (top / "completions" / file).write_bytes(subprocess.check_output([binary, "completions", shell]))
        for file in "CHANGELOG.md", "LICENSE", "README.md":
            shutil.copy(CHECKOUT / file, top)
        shutil.copytree(CHECKOUT / "docs", top / "docs")
        kind = "zip" if sys.platform == "win32" else "gztar"
        return Path(shutil.make_archive(str(out / name), kind, scratch, name))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the folder to put them in")
    parser.add_argument("--profile", default="dist", help="Cargo's profile (default: dist)")
    arguments = parser.parse_args()
    out = arguments.out.absolute()
    try:
        out.mkdir(parents=True, exist_ok=True)
        command = build_wheel("scrapekit-cli", arguments.profile, out)
        library = build_wheel("adapters/python", arguments.profile, out)
        print(build_archive(command, out), command, library, sep="\n")
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"release/build.py: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
