"""A real, throw-away Apache Kafka on loopback. `python -m tests.support.kafka` starts one for a person."""

import argparse
import base64
import contextlib
import fcntl
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path
from xml.etree import ElementTree

from kafka import KafkaConsumer, TopicPartition
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ResourcePattern,
    ResourceType,
)

from tests.support import needs
from tests.support.processes import eventually, free_port

POM = Path(__file__).with_name("kafka-pom.xml")
USER, PASSWORD = "warden", "correct-horse-battery"
# Has only the rights that a test gives it.
LIMITED_USER = "limited"
_STORE_PASSWORD = "throw-away"


def jars():
    version = ElementTree.parse(POM).find(".//{*}dependency/{*}version").text
    folder = needs.TOOLS / f"kafka-{version}"
    with POM.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Test processes run side by side.
        if not folder.exists():
            maven = needs.program("mvn", "install Maven, which fetches Kafka's jars")
            needs.TOOLS.mkdir(parents=True, exist_ok=True)
            partial = Path(tempfile.mkdtemp(dir=needs.TOOLS))
            goal = ["dependency:copy-dependencies", "-DincludeScope=runtime", f"-DoutputDirectory={partial}"]
            fetch = subprocess.run([maven, "-B", "-q", "-f", POM, *goal], capture_output=True, text=True)
            if fetch.returncode:
                needs.missing(f"Maven could not fetch Kafka's jars:\n{fetch.stdout[-2000:]}")
            partial.rename(folder)
    return folder


class Broker:
    """With `secure`, `secure_address` takes SCRAM-SHA-512 over TLS, and `ca_file` is its certificate."""

    def __init__(self, port=None, secure=False, heap="400m"):
        self._port = port or free_port()
        self._secure_port = free_port() if secure else None
        self._heap = heap
        self.address = f"127.0.0.1:{self._port}"
        self.secure_address = f"127.0.0.1:{self._secure_port}" if secure else None
        self.process = None

    def __enter__(self):
        with contextlib.ExitStack() as cleanup:
            self.folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="kafka-")))
            self.ca_file = self.folder / "ca.pem"
            cleanup.callback(self.stop)
            self._format()
            self.start()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def start(self):
        """Also starts a stopped broker again, with its data."""
        log = self.folder / "broker.log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                self._java("kafka.Kafka", "server.properties"), cwd=self.folder, stdout=output, stderr=output
            )

        def listening():
            if self.process.poll() is not None:
                raise RuntimeError(f"Kafka stopped:\n{log.read_text()[-3000:]}")
            socket.create_connection(("127.0.0.1", self._port)).close()
            return True

        eventually(listening, seconds=180, errors=(OSError,))

    def stop(self):
        if self.process is not None:
            self.process.kill()
            self.process.wait()

    def _java(self, *arguments):
        return [
            needs.program("java", "install Java 17 or later"),
            f"-Xmx{self._heap}",
            "-XX:+UseSerialGC",
            "-XX:TieredStopAtLevel=1",
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
            *("-cp", f"{jars()}/*"),
            *arguments,
        ]

    def _format(self):
        controller = f"127.0.0.1:{free_port()}"
        listeners = f"PLAINTEXT://{self.address}"
        settings, users = {}, []
        if self.secure_address:
            listeners += f",SASL_SSL://{self.secure_address}"
            settings = self._make_certificate()
            settings["authorizer.class.name"] = "org.apache.kafka.metadata.authorizer.StandardAuthorizer"
            settings["super.users"] = f"User:ANONYMOUS;User:{USER}"
            for user in (USER, LIMITED_USER):
                users += ["--add-scram", f"SCRAM-SHA-512=[name={user},password={PASSWORD}]"]
        settings |= {
            "process.roles": "broker,controller",
            "node.id": 1,
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": listeners,
            "controller.listener.names": "CONTROLLER",
            "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL",
            "controller.quorum.bootstrap.servers": controller,
            "log.dirs": "data",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "log.cleaner.dedupe.buffer.size": 2**24,
            # A killed broker may register again only once its old session has ended.
            "broker.session.timeout.ms": 4000,
            "broker.heartbeat.interval.ms": 500,
        }
        lines = (f"{name}={value}\n" for name, value in settings.items())
        (self.folder / "server.properties").write_text("".join(lines))
        cluster = base64.urlsafe_b64encode(b"\0" + uuid.uuid4().bytes[1:]).decode().rstrip("=")
        arguments = ["format", "--standalone", "-t", cluster, "-c", "server.properties", *users]
        self._run(self._java("kafka.tools.StorageTool", *arguments))

    def _make_certificate(self):
        keytool = needs.program("keytool", "install Java 17 or later")
        store = ["-keystore", "broker.p12", "-storepass", _STORE_PASSWORD, "-alias", "broker"]
        subject = ["-dname", "CN=broker", "-ext", "SAN=ip:127.0.0.1", "-ext", "BC=ca:true"]
        self._run([keytool, "-genkeypair", "-keyalg", "EC", *store, *subject])
        self._run([keytool, "-exportcert", "-rfc", "-file", self.ca_file, *store])
        return {
            "ssl.keystore.location": "broker.p12",
            "ssl.keystore.type": "PKCS12",
            "ssl.keystore.password": _STORE_PASSWORD,
            "sasl.enabled.mechanisms": "SCRAM-SHA-512",
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
                "org.apache.kafka.common.security.scram.ScramLoginModule required;"
            ),
        }

    def _run(self, command):
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr


def read_topic(broker, topic):
    """Every committed value so far."""
    options = {
        "isolation_level": "read_committed",
        "fetch_max_wait_ms": 10,
        "allow_auto_create_topics": False,
    }
    with KafkaConsumer(bootstrap_servers=broker.address, **options) as consumer:
        places = [TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)]
        consumer.assign(places)
        consumer.seek_to_beginning()
        ends, values = consumer.end_offsets(places), []
        while any(consumer.position(place) < end for place, end in ends.items()):
            values += [record.value for records in consumer.poll(100).values() for record in records]
        return values


def allow_as_the_manual_says(admin, topic):
    both = (ACLOperation.READ, ACLOperation.WRITE)
    literal, prefixed = ACLResourcePatternType.LITERAL, ACLResourcePatternType.PREFIXED
    rights = [
        *((ResourceType.TOPIC, f"{topic}{end}", literal, both) for end in ("", ".state", ".forwarded")),
        (ResourceType.TOPIC, f"{topic}.dead-letters", literal, both[1:]),
        (ResourceType.GROUP, topic, literal, both[:1]),
        (ResourceType.TRANSACTIONAL_ID, f"{topic}.", prefixed, both[1:]),
    ]
    acls = [
        ACL(f"User:{LIMITED_USER}", "*", operation, ACLPermissionType.ALLOW, ResourcePattern(*resource))
        for *resource, operations in rights
        for operation in operations
    ]
    assert not admin.create_acls(acls)["failed"]


def delete_all_records(admin, topic, partitions):
    admin.delete_records({TopicPartition(topic, number): -1 for number in range(partitions)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Starts a throw-away Kafka broker on loopback.")
    parser.add_argument("--port", type=int, default=9092)
    with Broker(parser.parse_args().port) as broker, contextlib.suppress(KeyboardInterrupt):
        print(f"Kafka listens on {broker.address}. Ctrl-C stops it and deletes its data.", flush=True)
        broker.process.wait()
