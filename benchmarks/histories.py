"""Files of events: a public history by its name, or simulated traffic by its size."""

import gzip
from itertools import islice

from tests.support.needs import DATA
from tests.support.traffic import Traffic

REAL = {"appcelerator": "tracker", "cesaw-c": "delivery", "jquery": "delivery", "ozone": "ci"}
# Keeps a file within the limit on its size.
_FILE_EVENTS = 250_000


def write_case(folder, case, days=200):
    """`case` is one of `REAL`, or projects and the events of each, such as `100x1000`. Returns the files."""
    if case in REAL:
        file = folder / f"{case}.jsonl"
        file.write_bytes(gzip.decompress((DATA / REAL[case] / f"{case}.jsonl.gz").read_bytes()))
        return [file]
    projects, events = map(int, case.split("x"))
    history = Traffic(7, projects).history(projects * events, days)
    files = [folder / f"{start}.jsonl" for start in range(0, projects * events, _FILE_EVENTS)]
    for file in files:
        with file.open("wb") as output:
            output.writelines(line + b"\n" for _, line in islice(history, _FILE_EVENTS))
    return files
