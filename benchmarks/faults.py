"""Seeded faults against three agents on a real broker, and one on a data folder.

It fails unless nothing is lost or doubled, and the status equals a replay.
"""

import argparse
import logging
import random
import shutil
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.support.faults import FAULTS, Trial
from tests.support.folder_faults import FOLDER_FAULTS, FolderTrial
from tests.support.kafka import Broker


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    chance, weights, started = random.Random(options.seed), FAULTS | FOLDER_FAULTS, time.monotonic()
    # Every kind at least once, where there is room.
    faults = [*weights, *chance.choices(list(weights), list(weights.values()), k=options.faults)]
    faults = chance.sample(faults[: options.faults], options.faults)
    folder = Path(tempfile.mkdtemp(prefix="faults-"))
    print(f"Faults: {dict(Counter(faults))}. The agents' logs are in {folder}.", flush=True)
    with ProcessPoolExecutor(1) as pool:
        embedded = pool.submit(
            FolderTrial(folder, options.seed).run, [f for f in faults if f in FOLDER_FAULTS]
        )
        with Broker() as broker:
            try:
                figures = Trial(broker, folder, options.seed).run([f for f in faults if f in FAULTS])
            except AssertionError:
                broker.stop()
                shutil.copytree(broker.folder, folder / "broker")
                raise
        embedded.result()
    print("The status equals a replay, and each plan fired and each poison line was set aside exactly once.")
    for name, figure in (figures | {"seconds": round(time.monotonic() - started)}).items():
        print(f"{name:>40}  {figure:,}")


if __name__ == "__main__":
    main()
