#!/usr/bin/env python3
"""Installs each file that build.py made, in an empty folder and with no Rust on the PATH, and uses it."""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import tempfile
import threading
import venv
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SECOND_PAGE = "the second page"
FETCH = "import sys, polite_fetch; print(polite_fetch.Fetcher(user_agent='testbot/1').get(sys.argv[1]).body)"


def run(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True).strip()


def install(wheel: Path, into: Path) -> Path:
    """Returns the folder of the programs."""
    venv.create(into, with_pip=True)
    programs = into / ("Scripts" if os.name == "nt" else "bin")
    run(programs / "python", "-m", "pip", "install", "--quiet", "--no-index", wheel)
    return programs


def crawls(programs: Path, site: str) -> None:
    binary, folder = programs / "scrapekit", programs / "crawl"
    run(binary, "crawl", site, "--dir", folder, "--delay", 0)
    assert run(binary, "cat", f"{site}/two.html", "--dir", folder) == SECOND_PAGE


def check(built: Path, outside: Path, site: str) -> None:
    [archive] = built.glob("scrapekit-*")
    shutil.unpack_archive(archive, outside / "archive")
    [top] = (outside / "archive").iterdir()
    assert "max\\-pages" in (top / "man/scrapekit-crawl.1").read_text(encoding="utf-8")
    assert "--max-pages" in (top / "completions/scrapekit.bash").read_text(encoding="utf-8")
    crawls(top, site)

    [command] = built.glob("scrapekit_cli-*.whl")
    crawls(install(command, outside / "command"), site)

    [library] = built.glob("polite_fetch-*.whl")
    python = install(library, outside / "library") / "python"
    assert run(python, "-c", FETCH, f"{site}/two.html") == SECOND_PAGE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("built", type=Path, help="the folder that build.py filled")
    built = parser.parse_args().built.absolute()
    without_rust = (folder for folder in os.get_exec_path() if not shutil.which("cargo", path=folder))
    os.environ.update(PATH=os.pathsep.join(without_rust), no_proxy="127.0.0.1", NO_PROXY="127.0.0.1")
    with tempfile.TemporaryDirectory() as scratch:
        outside = Path(scratch)
        (outside / "index.html").write_text('<a href="two.html">next</a>')
        (outside / "two.html").write_text(SECOND_PAGE)
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=scratch))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        check(built, outside, f"http://127.0.0.1:{server.server_port}")


if __name__ == "__main__":
    main()
