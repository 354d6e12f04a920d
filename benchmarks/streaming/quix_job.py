"""The agent's job on Quix Streams, exactly once.

It is written to be fast. It borrows riskwarden's decoder, fold and scorer, so that only the runtimes differ.
Projects stay in memory. Quix's state gets the same compact records that the agent stores, many to a key, from
which a project is rebuilt when first met. It commits every five seconds, the agent every second.
It scores only once, at the end. It has no plans, forwarding or HTTP.
"""

import sys
from datetime import UTC, datetime

import msgspec
from quixstreams import Application

from riskwarden.codec import MAX_CLOCK_SKEW, decode_event, decode_if_valid
from riskwarden.errors import InputError
from riskwarden.forecasts.scorer import Scorer
from riskwarden.runtime import interpreter
from riskwarden.state.project import Project
from riskwarden.state.records import Record
from riskwarden_schemas.config import Config

# A key is rewritten until it is this full. Only its last value in a checkpoint reaches the store.
KEY_BYTES = 2**13

address, topic, group, events, folder = sys.argv[1:]
interpreter.tune()  # As the agent does.
encode, decode = msgspec.json.Encoder().encode_lines, msgspec.json.Decoder(Record).decode_lines
scorer, held, statuses, dead_letters = Scorer.from_config(Config()), {}, {}, []
left = int(events)


class Held:
    __slots__ = ("content", "key", "project")

    def __init__(self, name, state):
        self.project, self.key, self.content = Project(name), 0, b""
        while (content := state.get_bytes(str(self.key))) is not None:
            for record in decode(content):
                self.project.apply(record)
            self.key += 1


def fold(value, key, timestamp, headers, state):
    global left
    own = held.get(key) or held.setdefault(key, Held(key.decode(), state))
    latest = datetime.now(UTC) + MAX_CLOCK_SKEW
    try:
        # Each is the quicker way for its case.
        new = decode_if_valid([value], latest) if b"\n" in value else [decode_event(value, latest)]
    except InputError as error:
        dead_letters.append(str(error))
        return
    if kept := [*filter(None, map(own.project.apply, new))]:
        own.content += encode(kept)
        state.set_bytes(str(own.key), own.content)
        if len(own.content) > KEY_BYTES:
            own.key, own.content = own.key + 1, b""
    left -= len(new)
    if not left:
        app.stop()


app = Application(
    broker_address=address,
    consumer_group=group,
    auto_offset_reset="earliest",
    processing_guarantee="exactly-once",
    commit_interval=5.0,
    state_dir=folder,
    loglevel="WARNING",
)
app.dataframe(app.topic(topic, value_deserializer="bytes")).update(fold, stateful=True, metadata=True)
app.run()
unscored = [each.project for each in held.values()]
for start in range(0, len(unscored), 250):
    statuses |= scorer.score(unscored[start : start + 250], datetime.now(UTC))
assert not left and not dead_letters and len(statuses) == len(held)
