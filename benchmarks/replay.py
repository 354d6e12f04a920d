"""Wall time of the whole `riskwarden replay --json` process, beside one that only calls json.loads."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.histories import REAL, write_case
from tests.support.processes import BIN

PLAIN_PASS = "import json, sys\nfor name in sys.argv[1:]:\n  for line in open(name): json.loads(line)"
SIMULATED = ("100x1000", "1000x1000", "10000x100")


def measure(*command):
    """Seconds, and peak megabytes."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


def compare(name, files, runs):
    pairs = [
        (
            *measure(BIN / "riskwarden", "replay", *files, "--json"),
            measure(sys.executable, "-c", PLAIN_PASS, *files)[0],
        )
        for _ in range(runs)
    ]
    ours, megabytes, plain = (statistics.median(column) for column in zip(*pairs, strict=True))
    print(
        f"{name:<40} {ours:6.2f} s {megabytes:6.0f} MB; json.loads {plain:5.2f} s; {ours / plain:4.1f}x",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[*REAL, *SIMULATED], metavar="NAME or PROJECTSxEVENTS")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    for case in options.cases:
        with tempfile.TemporaryDirectory() as folder:
            compare(case, write_case(Path(folder), case), options.runs)


if __name__ == "__main__":
    main()
