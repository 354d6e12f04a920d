"""The agent's job on Quix Streams, exactly once.

It is written to be fast. It borrows riskwarden's decoder, fold and scorer, so that only the runtimes differ.
Projects stay in memory, and Quix's state gets just each new event's bytes, from which a project is rebuilt
when first met. It scores only once, at the end. It has no plans, forwarding or HTTP.
"""

import gc
import sys
from datetime import UTC, datetime

from quixstreams import Application

from riskwarden.codec import MAX_CLOCK_SKEW, decode_event
from riskwarden.errors import InputError
from riskwarden.forecasts.scorer import Scorer
from riskwarden.state.project import Project
from riskwarden_schemas.config import Config

address, topic, group, events, folder = sys.argv[1:]
gc.set_threshold(20_000, 200, 10)  # As the agent does.
scorer, projects, stored, statuses, dead_letters = Scorer.from_config(Config()), {}, {}, {}, []
left = int(events)


def fold(value, key, timestamp, headers, state):
    global left
    latest = datetime.now(UTC) + MAX_CLOCK_SKEW
    project = projects.get(key)
    if project is None:
        project, stored[key] = projects.setdefault(key, Project(key.decode())), 0
        while (lines := state.get_bytes(str(stored[key]))) is not None:
            for line in lines.split(b"\n"):
                project.apply(decode_event(line, latest))
            stored[key] += 1
    lines = value.split(b"\n")
    left -= len(lines)
    try:
        changed = False
        for line in lines:
            changed |= project.apply(decode_event(line, latest))
        if changed:
            state.set_bytes(str(stored[key]), value)
            stored[key] += 1
    except InputError as error:
        dead_letters.append(str(error))
    if not left:
        app.stop()


app = Application(
    broker_address=address,
    consumer_group=group,
    auto_offset_reset="earliest",
    processing_guarantee="exactly-once",
    commit_interval=1.0,
    state_dir=folder,
    loglevel="WARNING",
)
app.dataframe(app.topic(topic, value_deserializer="bytes")).update(fold, stateful=True, metadata=True)
app.run()
unscored = list(projects.values())
for start in range(0, len(unscored), 250):
    statuses |= scorer.score(unscored[start : start + 250], datetime.now(UTC))
assert not left and not dead_letters and len(statuses) == len(projects)
