"""Connects kafka-python's clients, and turns their failures into ours."""

import logging
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import KafkaConnectionError, KafkaError, KafkaTimeoutError
from kafka.net.compat import KafkaNetClient
from kafka.net.manager import KafkaConnectionManager
from kafka.net.selector import NetworkSelector

from riskwarden.errors import InputError, RiskwardenError, UnavailableError
from riskwarden.log.kafka.fetches import Fetch
from riskwarden_schemas.config.runtime import KafkaSettings, Tls

T = TypeVar("T")
logger = logging.getLogger(__name__)
REQUEST_SECONDS = 10
_BOOTSTRAP_SECONDS = 5
_READ_BYTES, _TLS_RECORD_BYTES = 2**20, 2**14


class _LastComplaint(logging.Handler):
    """The library logs every retry, but raises a bare timeout for a wrong password or certificate."""

    text = ""

    def emit(self, record: logging.LogRecord) -> None:
        if not str(record.msg).startswith("Bootstrap failed"):
            self.text = record.getMessage()[:300]


_complaint = _LastComplaint(logging.ERROR)
logging.getLogger("kafka").addHandler(_complaint)
logging.getLogger("kafka").propagate = False


class _Connections(KafkaConnectionManager):  # type: ignore[misc]
    """The library reads 4 kB a call and then waits for the GIL: under 1 MB a second beside a busy engine."""

    async def _build_transport(self, node: Any, timeout_at: float | None = None) -> Any:
        transport = await super()._build_transport(node, timeout_at)
        transport._sock_recv = partial(_receive, transport._sock, memoryview(bytearray(_READ_BYTES)))
        return transport


def _receive(source: socket.socket, buffer: memoryview) -> tuple[memoryview, KafkaError | None]:
    """The library copies what it gets at once, and calls again while the socket has more."""
    filled = 0
    try:
        # With less room, TLS would hold back part of a record, which the socket no longer shows.
        while len(buffer) - filled >= _TLS_RECORD_BYTES:
            if not (size := source.recv_into(buffer[filled:])):
                return buffer[:0], KafkaConnectionError("socket disconnected")
            filled += size
    except (BlockingIOError, InterruptedError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
        pass
    except OSError as error:
        return buffer[:0], KafkaConnectionError(error)
    return buffer[:filled], None


class Clients:
    def __init__(self, settings: KafkaSettings, brokers: str, client_id: str = "riskwarden") -> None:
        self.brokers, self.client_id = brokers, client_id
        self._common: dict[str, Any] = {
            "bootstrap_servers": _addresses(brokers),
            "client_id": client_id,
            "bootstrap_timeout_ms": _BOOTSTRAP_SECONDS * 1000,
            "request_timeout_ms": REQUEST_SECONDS * 1000,
            "reconnect_backoff_max_ms": 1000,
            "retry_backoff_ms": 20,
            "security_protocol": ("SASL_" if settings.sasl else "")
            + ("SSL" if settings.tls else "PLAINTEXT"),
        }
        if settings.tls:
            self._common["ssl_context"] = _tls_context(settings.tls)
        if sasl := settings.sasl:
            self._common |= {
                "sasl_mechanism": sasl.mechanism,
                "sasl_plain_username": sasl.username,
                "sasl_plain_password": sasl.password,
            }

    def admin(self) -> KafkaAdminClient:
        return _connect(KafkaAdminClient, self._common)

    def consumer(self, **options: Any) -> KafkaConsumer:
        defaults = {
            "isolation_level": "read_committed",
            "enable_auto_commit": False,
            "auto_offset_reset": "none",
            "allow_auto_create_topics": False,
            "metrics_enabled": False,
        }
        consumer = _connect(KafkaConsumer, self._common | defaults | options)
        consumer._fetcher.PartitionRecords = Fetch
        return consumer

    def producer(self, **options: Any) -> KafkaProducer:
        defaults = {
            "enable_idempotence": True,
            "allow_auto_create_topics": False,
            "metrics_enabled": False,
            "batch_size": 2**18,
            "linger_ms": 20,
            "max_block_ms": REQUEST_SECONDS * 1000,
            "delivery_timeout_ms": REQUEST_SECONDS * 1000 + 100,
        }
        return _connect(KafkaProducer, self._common | defaults | options)

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except RiskwardenError:
            raise
        except Exception as error:
            if not isinstance(error, KafkaError | OSError):  # The library has races that end in a KeyError.
                logger.exception("The Kafka client failed")
            cause, _complaint.text = _complaint.text, ""
            detail = f" ({cause})" if cause and isinstance(error, KafkaTimeoutError) else ""
            raise UnavailableError(f"Kafka at {self.brokers} cannot be used: {error}{detail}") from None


def within(seconds: float, work: Callable[[], T]) -> T:
    """For the library's calls that wait without a limit. One that overruns is left behind."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="kafka-call", daemon=True).start()
    try:
        return outcome.result(seconds)
    except TimeoutError:
        raise KafkaTimeoutError(f"no answer in {seconds:g} s") from None


def close_producer(producer: KafkaProducer) -> None:
    def close() -> None:
        # Closing raises, and leaves the threads running, for as long as records wait for delivery.
        with suppress(KafkaError):
            producer.close(timeout=2 * REQUEST_SECONDS)

    with suppress(KafkaTimeoutError):
        within(0.5, close)


def _connect(kind: type[T], options: dict[str, Any]) -> T:
    """A constructor that cannot reach a broker leaves its I/O thread running, so that is closed here."""
    networks = []

    def network(**settings: Any) -> KafkaNetClient:
        selector = NetworkSelector(**settings)
        networks.append(KafkaNetClient(selector, _Connections(selector, **settings)))
        return networks[-1]

    try:
        return kind(**options, **{"kafka_client": network})
    except KafkaError:
        for each in networks:
            each.close()
        raise


def _addresses(brokers: str) -> list[str]:
    addresses = [address.strip() for address in brokers.split(",")]
    for address in addresses:
        host, _, port = address.rpartition(":")
        if not host or "/" in host or not port.isdecimal() or not 0 < int(port) < 2**16:
            raise InputError("Kafka brokers are given as HOST:PORT, with commas between several")
    return addresses


def _tls_context(tls: Tls) -> ssl.SSLContext:
    setting = "ca_file"
    try:
        context = ssl.create_default_context(cafile=tls.ca_file)
        if tls.cert_file:
            setting = "cert_file"
            context.load_cert_chain(tls.cert_file, tls.key_file, tls.key_password or "")
    except OSError as error:
        raise InputError(f"`kafka.tls.{setting}` cannot be loaded: {error}") from None
    return context
