"""Worklog hooks that name no project: CPU time by the number of projects, and the size of a restore."""

import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from riskwarden.config import load_config, read_config
from riskwarden.log.kafka.transfer import open_group
from riskwarden.runtime.agent import Agent
from riskwarden.runtime.backups import restore_backup, take_backup
from riskwarden.state.portfolio import Portfolio
from riskwarden.state.records import Record
from riskwarden_schemas.events import Issue, Worklog
from tests.support.kafka import Broker
from tests.support.processes import eventually

THEN = datetime.now(UTC) - timedelta(days=1)


def issues(count):
    return [Issue(f"p{n}", THEN, str(n), "doing") for n in range(count)]


def worklogs(count):
    return [Worklog("*", THEN + timedelta(hours=1), f"w{n}", str(n), 1.5) for n in range(count)]


def cpu(work, *arguments):
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def fold(count):
    portfolio = Portfolio()
    portfolio.apply(issues(count))
    hooks = cpu(lambda: [portfolio.apply([each]) for each in worklogs(count)])
    stored = msgspec.msgpack.decode(msgspec.msgpack.encode(list(portfolio.records())), type=list[Record])
    return hooks, cpu(Portfolio().apply, stored)


def restore(folder, broker, count):
    def size(config):
        with open_group(config.kafka, broker.address) as group:
            states, unread, *_ = group.export()
        assert not unread
        return sum(len(value) for state in states for value in state.values())

    (second := folder / "config.yaml").write_text("kafka: {group: restored}")
    agent = Agent(read_config(None), data=folder, brokers=broker.address, url="http://127.0.0.1:1")
    agent.start()
    eventually(lambda: agent.complete)
    agent.submit(issues(count) + worklogs(count))
    eventually(lambda: len(agent.statuses()) == count)
    before = eventually(lambda: size(agent.config))
    agent.stop()
    take_backup(folder / "backup", agent.config, folder, broker.address)
    restore_backup(folder / "backup", load_config(second), folder, broker.address)
    return before, size(load_config(second))


def main():
    for count in (800, 8000, 80_000):
        hooks, start = map(min, zip(*(fold(count) for _ in range(3)), strict=True))
        print(
            f"{count:>6,} hooks over as many projects: {hooks:.3f} s; the next start {start:.3f} s",
            flush=True,
        )
    with Broker() as broker, tempfile.TemporaryDirectory() as folder:
        before, after = restore(Path(folder), broker, 8000)
    print(f"State of 8,000 on 12 partitions: {before / 1e6:.2f} MB, and {after / 1e6:.2f} MB after a restore")


if __name__ == "__main__":
    main()
