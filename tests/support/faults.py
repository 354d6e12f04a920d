"""Three agents under load on a real broker, with seeded faults, and the checks that nothing went wrong."""

import json
import random
import signal
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime, timedelta

import httpx
import msgspec
from kafka import KafkaAdminClient, KafkaProducer
from kafka.errors import KafkaError

from riskwarden.errors import InputError, UnavailableError
from riskwarden.runtime.backups import restore_backup, take_backup
from riskwarden_schemas.config import Config
from tests.support.agents import AgentProcess
from tests.support.kafka import delete_all_records, read_topic
from tests.support.processes import eventually
from tests.support.receivers import Receiver
from tests.support.traffic import GRAVE, Traffic, assert_as_replayed, grave_risk, line

PROJECTS, PARTITIONS, SESSION_SECONDS = 40, 6, 6
# Each with its weight in a long run. The first five take a process away.
PROCESS_FAULTS = {"kill": 8, "replace": 5, "pause": 5, "leave": 5, "broker": 0.8}
OTHER_FAULTS = {
    "poison": 10,
    "retirement": 10,
    "limit": 10,
    "refusal": 5,
    "empty configuration": 5,
    "backup": 4,
}
RESTORES = {"lost state": 0.2, "lost state and events": 0.15}
FAULTS = PROCESS_FAULTS | OTHER_FAULTS | RESTORES
_POISON = (b"{", b"\xff\xfe", b"[]", b'{"type":"issue","project":"x"}', b"[" * 5000)


class Load(threading.Thread):
    """Sends keyed, unkeyed and misplaced events, and now and then a new risk that must fire a plan."""

    def __init__(self, broker, topic, seed, rate):
        super().__init__(daemon=True)
        self.stopping, self.poison, self.sending = threading.Event(), [], threading.Lock()
        self._topic, self._rate, self._random = topic, rate, random.Random(seed)
        self._traffic = Traffic(seed, PROJECTS)
        self.producer = KafkaProducer(
            bootstrap_servers=broker.address, linger_ms=20, reconnect_backoff_max_ms=500
        )

    def run(self):
        with closing(self.producer):
            self.send_keyed("imported", line("issue", "imported", id="stays", state="todo"))
            for project, event in self._traffic.history(2000):
                self._send(project, event)
            alarms = 0
            while not self.stopping.wait(0.5):
                with self.sending:
                    for _ in range(self._rate // 2):
                        self._send(*self._traffic.event())
                    alarms += 1
                    project = f"project-{self._random.randrange(PROJECTS)}"
                    self._send(project, grave_risk(project, f"grave-{alarms}"))
                    while self.poison:
                        project, event = self._traffic.event()
                        self._send(project, self.poison.pop() + b"\n" + event)

    def send_keyed(self, project, value):
        return self.producer.send(self._topic, value, project.encode())

    def _send(self, project, value):
        draw = self._random.random()
        key = None if draw < 0.1 else project.encode()
        partition = self._random.randrange(PARTITIONS) if draw > 0.9 else None
        with suppress(KafkaError):  # What the topic holds in the end is what counts as sent.
            self.producer.send(self._topic, value, key, partition=partition)


class Trial:
    def __init__(self, broker, folder, seed):
        self._broker, self._folder, self._seed = broker, folder, seed
        self._random = random.Random(seed)
        self._topic = f"faults-{seed}"
        self._started = 0
        self._agents = []
        # What undoes each fault in progress, and when, by what it struck.
        self._repairs = {}
        # Lines that were read and have since left the topic, that HTTP accepted, and that a restore undid.
        self._expired, self._accepted, self._undone = [], set(), set()
        self._figures = Counter()

    def run(self, faults, pause=1.8, rate=100):
        """Strikes with each of `faults` in turn. Those of processes are about `pause` seconds apart."""
        with ExitStack() as self._cleanup:
            self._receiver = self._cleanup.enter_context(Receiver())
            self._write_config(max_projects=PROJECTS + 1)
            self._start_group()
            self._load = Load(self._broker, self._topic, self._seed, rate)
            self._cleanup.callback(self._load.stopping.set)
            self._load.start()
            eventually(lambda: len(self._status()["projects"]) > PROJECTS, errors=(httpx.TransportError,))
            self._write_config()
            for fault in faults:
                self._wait(self._random.uniform(0.2, 1.8) * (pause if fault in PROCESS_FAULTS else 0.1))
                self._strike(fault)
            self._repair_all()
            self._load.stopping.set()
            self._load.join()
            return self._check() | self._figures

    def _write_config(self, max_projects=1):
        """By default every replica is full."""
        plan = GRAVE | {
            "webhook": self._receiver.url,
            "kafka_topic": f"{self._topic}.actions",
        }
        kafka = {"topic": self._topic, "partitions": PARTITIONS, "session_timeout": SESSION_SECONDS}
        settings = {"kafka": kafka, "plans": [plan], "runtime": {"max_projects": max_projects}}
        (self._folder / "config.yaml").write_text(text := json.dumps(settings))
        self._config = msgspec.json.decode(text, type=Config)

    def _start_group(self):
        for _ in range(3):
            self._add_agent()
        eventually(self._status, 120, errors=(httpx.TransportError,))

    def _add_agent(self):
        self._started += 1
        arguments = ("--kafka", self._broker.address, "--config", self._folder / "config.yaml")
        agent = AgentProcess(self._folder / f"agent-{self._started}", *arguments).start(wait=False)
        self._cleanup.push(agent)
        self._agents.append(agent)

    def _wait(self, seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            time.sleep(0.05)
            for target, (due, repair) in list(self._repairs.items()):
                if time.monotonic() > due:
                    del self._repairs[target]
                    repair()

    def _repair_all(self):
        while self._repairs:
            self._wait(0.2)
        self._wait(1)
        for agent in self._agents:
            if self._has_refused_to_start(agent):
                agent.start(wait=False)

    def _has_refused_to_start(self, agent):
        """As it must on an empty configuration. Nothing else may end an agent."""
        if agent.process.poll() is not None:
            ending = f"exit status {agent.process.returncode}: see {agent.log}"
            assert agent.process.returncode == 1 and "config.yaml" in agent.log.read_text()[-300:], ending
        return agent.process.poll() is not None

    def _strike(self, fault):
        if fault in PROCESS_FAULTS:
            self._strike_process(fault)
        elif fault in RESTORES:
            self._lose_state(expire=fault.endswith("events"))
        elif fault == "poison":
            self._load.poison.extend(_POISON)
        elif fault == "retirement":
            self._reimport()
        elif fault == "limit":
            self._offer_project()
        elif fault == "refusal":
            self._receiver.answer = self._random.choice((404, 401, 503))
            self._repairs["receiver"] = time.monotonic() + 2, lambda: setattr(self._receiver, "answer", 200)
        elif fault == "empty configuration":
            (self._folder / "config.yaml").write_text("")
            self._repairs["configuration"] = time.monotonic() + 3, self._write_config
        elif self._broker not in self._repairs:
            with suppress(UnavailableError):
                self._operate(take_backup)
                self._figures["backups verified under load"] += 1

    def _operate(self, command):
        return command(self._folder / "backup", self._config, self._folder, self._broker.address)

    def _reimport(self):
        """The retirement spares the project's first event, so that a full replica need not start it anew."""
        history = Traffic(self._random.random(), projects=1).history(20)
        end = datetime.now(UTC) - timedelta(hours=1)
        lines = [line("retirement", "imported", end)]
        lines += [event.replace(b'"project-0"', b'"imported"') for _, event in history]
        with suppress(KafkaError):
            self._load.send_keyed("imported", b"\n".join(lines))

    def _offer_project(self):
        event = line("issue", f"new-{self._random.getrandbits(40)}", id="1", state="todo")
        with suppress(httpx.TransportError):
            if (
                self._agents
                and self._random.choice(self._agents)
                .http.post("/api/events", content=event, timeout=1.2)
                .is_success
            ):
                self._accepted.add(event)

    def _lose_state(self, *, expire):
        """The state topic is deleted after a backup, with a retirement or with unread events behind it."""
        self._repair_all()
        with ExitStack() as stack:
            if expire:
                stack.enter_context(self._load.sending)
                self._load.producer.flush()
                self._check()
            while self._agents:
                self._agents.pop().kill()
            admin = stack.enter_context(closing(KafkaAdminClient(bootstrap_servers=self._broker.address)))
            eventually(lambda: self._operate(take_backup) is None, errors=(UnavailableError,))
            if expire:
                self._expired += self._read_lines()
                late = line("issue", "project-0", id=f"expired-{len(self._expired)}", state="todo")
            else:
                self._undone.add(late := line("retirement", "project-0"))
            self._load.send_keyed("project-0", late).get(30)
            if expire:
                delete_all_records(admin, self._topic, PARTITIONS)
            admin.delete_topics([f"{self._topic}.state"])
            self._add_agent()
            assert (refused := self._agents.pop()).process.wait(90) == 1
            assert "lost or damaged" in refused.log.read_text()
            notes = eventually(lambda: self._operate(restore_backup), errors=(InputError, UnavailableError))
            assert ("Kafka has deleted 1 record " if expire else "'project-0' is undone") in str(notes)
            self._start_group()
            gaps = sum(agent.metric("riskwarden_offset_gaps_total")[0] for agent in self._agents)
            assert bool(gaps) == expire
            if expire:
                self._load.send_keyed("project-0", late)
            self._reimport()  # One that was unread at the backup has been undone too.

    def _read_lines(self):
        return [each for value in read_topic(self._broker, self._topic) for each in value.split(b"\n")]

    def _strike_process(self, fault):
        targets = lambda: [self._broker] if fault == "broker" else self._agents  # noqa: E731
        while not (sound := [each for each in targets() if each not in self._repairs]):
            self._wait(0.2)
        target, delay = self._random.choice(sound), self._random.uniform(0, 2)
        if fault != "broker" and self._has_refused_to_start(target):
            target.start(wait=False)
        if fault == "broker":
            target.stop()
            repair = target.start
        elif fault == "kill":
            target.kill()
            repair = lambda: target.start(wait=False)  # noqa: E731
        elif fault == "pause":
            target.process.send_signal(signal.SIGSTOP)
            delay, repair = delay + SESSION_SECONDS + 2, lambda: target.process.send_signal(signal.SIGCONT)
        else:
            target.process.send_signal(signal.SIGKILL if fault == "replace" else signal.SIGTERM)
            self._agents.remove(target)
            repair = self._add_agent
        self._repairs[target] = time.monotonic() + delay, repair

    def _status(self):
        statuses = [agent.status() for agent in self._agents]
        owned = [agent.metric("riskwarden_partitions")[0] for agent in self._agents]
        assert owned == [PARTITIONS / 3] * 3
        return statuses[0]

    def _check(self):
        lines = [each for each in self._expired + self._read_lines() if each not in self._undone]
        good = [each for each in lines if each not in _POISON]
        assert self._accepted <= set(good)
        # A restore writes what was on its way between partitions to the topic again.
        graves = [json.loads(each) for each in good if b"grave-" in each]
        risks = Counter({(event["project"], event["risk"]) for event in graves})
        projects = len({json.loads(each)["project"] for each in good})

        def actions():
            return [json.loads(value) for value in read_topic(self._broker, f"{self._topic}.actions")]

        def settled():
            status = self._status()
            assert status["rejected"] == len(lines) - len(good)
            assert len({request.key for request in self._receiver.accepted()}) >= len(risks)
            assert len(actions()) >= len(risks)
            return assert_as_replayed(status["projects"], good)

        eventually(settled, 120, errors=(httpx.TransportError,))
        hooks = {request.key: request.json for request in self._receiver.accepted()}
        for messages in (actions(), hooks.values()):
            fired = Counter((each["project"], each["subject"]) for each in messages)
            assert fired == risks, f"too many: {fired - risks}; too few: {risks - fired}"
        assert len(read_topic(self._broker, f"{self._topic}.dead-letters")) == len(lines) - len(good)
        assert sum(agent.metric("riskwarden_projects")[0] for agent in self._agents) == projects
        return {
            "events": len(good),
            "poison lines": len(lines) - len(good),
            "plans fired": len(risks),
            "webhooks repeated under the same key": len(self._receiver.accepted()) - len(hooks),
            "projects accepted past the limit": len(self._accepted),
        }
