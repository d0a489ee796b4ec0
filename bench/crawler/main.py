"""Measures scrapekit beside wget2, on sites that it starts on loopback, and prints a Markdown table."""

from __future__ import annotations

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import large
import manual
import news
import pace
import table
import tools
from process import Failure, defer_interrupts
from trial import MAX_HOSTS
from turns import Settings, Side


@dataclass(frozen=True)
class Workload:
    run: Callable[[Settings], Iterator[Side]]
    rounds: int
    hosts: int
    packages: list[str]


WORKLOADS = {
    "broad": Workload(news.broad, 7, 300, ["nginx", "wget2", "openssl"]),
    "web": Workload(manual.web, 7, 16, ["nginx", "wget2", "openssl", tools.MANUAL]),
    "speed": Workload(manual.speed, 7, 16, ["nginx", "wget2", tools.MANUAL]),
    "scale": Workload(large.scale, 1, 100, ["nginx", "wget2"]),
    "pace": Workload(pace.pace, 1, 1000, []),
    "redis": Workload(manual.redis, 7, 16, ["nginx", "redis-server", tools.MANUAL]),
    "size": Workload(large.size, 1, 50_000, ["nginx"]),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help=f"any of {', '.join(WORKLOADS)} (default: all)")
    add(
        "--rounds", type=int, metavar="N", help="turns for each program (default: 7, or 1 for long workloads)"
    )
    add("--hosts", type=int, metavar="N", help="the number of hosts, in place of each workload's own")
    add(
        "--binary",
        action="append",
        type=Path,
        metavar="PATH",
        help="measure this, and build none; repeatable",
    )
    arguments = parser.parse_args()
    for name in arguments.workloads:
        if name not in WORKLOADS:
            parser.error(f"there is no workload {name!r}; choose from {', '.join(WORKLOADS)}")
    if arguments.rounds is not None and arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if arguments.hosts is not None and not 1 <= arguments.hosts <= MAX_HOSTS:
        parser.error(f"--hosts must be from 1 to {MAX_HOSTS}")
    for binary in arguments.binary or []:
        if not (binary.is_file() and os.access(binary, os.X_OK)):
            parser.error(f"{binary} is not an executable file")
    return arguments


def build() -> Path:
    if not shutil.which("cargo"):
        raise Failure("cargo is missing. Install Rust, or give --binary")
    command = "cargo build --release --locked -p scrapekit-cli --message-format json-render-diagnostics"
    built = subprocess.run(command.split(), cwd=Path(__file__).resolve().parents[2], stdout=subprocess.PIPE)
    programs = [path for line in built.stdout.splitlines() if (path := json.loads(line).get("executable"))]
    if built.returncode or not programs:
        raise Failure("the release build failed")
    return Path(programs[-1])


def main() -> int:
    arguments = parse_arguments()
    workloads = [WORKLOADS[name] for name in dict.fromkeys(arguments.workloads or WORKLOADS)]
    results: list[Side] = []
    try:
        if not Path("/proc/self/status").exists():
            raise Failure("this benchmark needs Linux")
        tools.require(package for workload in workloads for package in workload.packages)
        binaries = [path.absolute() for path in arguments.binary or [build()]]
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        defer_interrupts()
        for workload in workloads:
            rounds, hosts = arguments.rounds or workload.rounds, arguments.hosts or workload.hosts
            results += workload.run(Settings(binaries, rounds, hosts))
    except (Failure, OSError) as error:
        print(f"bench/run: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    finally:
        # What was measured before a failure or Ctrl-C is still worth having.
        if results:
            print(table.markdown(results, name_binaries=len(arguments.binary or []) > 1))
    return 0


if __name__ == "__main__":
    sys.exit(main())
