"""kafka-python's clients with safe options, plain errors and a fresh start after any failure."""

import logging
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, errors
from kafka.net.compat import KafkaNetClient

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.logs.kafka.settings import KafkaSettings
from antrail.eventlog.logs.protocol import LogUnavailable

CONNECT_TIMEOUT = 4
TIMEOUT = 10
MAX_MESSAGE_BYTES = 4 << 20


_CONSUMER = {
    "enable_auto_commit": False,
    "auto_offset_reset": "none",
    "isolation_level": "read_committed",
    "allow_auto_create_topics": False,
    "max_poll_records": 10_000,
    "fetch_max_bytes": 8 << 20,
    "metrics_enabled": False,
}
_PRODUCER = {
    "enable_idempotence": True,
    "acks": "all",
    "compression_type": "lz4",
    "linger_ms": 20,
    "batch_size": 256 << 10,
    "max_request_size": MAX_MESSAGE_BYTES,
    "max_block_ms": TIMEOUT * 1000,
    "delivery_timeout_ms": TIMEOUT * 1000 + 100,
    "retry_backoff_ms": 20,
    "allow_auto_create_topics": False,
    "metrics_enabled": False,
}


class _FirstFailure(logging.Handler):
    """The client raises a bare timeout when it cannot connect, and only logs why.
    Its first reason is the telling one."""

    text = ""

    def emit(self, record: logging.LogRecord) -> None:
        if str(record.msg).startswith("Bootstrap connection") and isinstance(record.args, tuple):
            self.text = self.text or str(record.args[1]).rstrip(".")


_first_failure = _FirstFailure()
_client_logger = logging.getLogger("kafka")
_client_logger.addHandler(_first_failure)
_client_logger.propagate = False
# At the debug level the client logs its password.
_client_logger.setLevel(logging.WARNING)


class Clients:
    """Makes the clients for one cluster."""

    def __init__(self, address: str, settings: KafkaSettings) -> None:
        self.address = address
        self._options = {
            "bootstrap_servers": address,
            "client_id": "antrail",
            "bootstrap_timeout_ms": CONNECT_TIMEOUT * 1000,
            "request_timeout_ms": TIMEOUT * 1000,
            "reconnect_backoff_max_ms": 1000,
            **_security(settings),
        }

    def admin(self) -> Client:
        return Client(self.address, lambda: self._connect(KafkaAdminClient, {}), _close)

    def consumer(self, **options: Any) -> Client:
        options = _CONSUMER | options
        return Client(self.address, lambda: self._connect(KafkaConsumer, options), _close)

    def producer(self, **options: Any) -> Client:
        options = _PRODUCER | options
        return Client(self.address, lambda: self._connect(KafkaProducer, options), _abandon)

    def _connect(self, kind: Any, options: dict[str, Any]) -> Any:
        # A constructor that fails would leave its network thread running.
        networks = []

        def network(**config: Any) -> Any:
            networks.append(KafkaNetClient(**config))
            return networks[0]

        _first_failure.text = ""
        try:
            return kind(**self._options | options, kafka_client=network)
        except (errors.KafkaError, ValueError) as error:
            for started in networks:
                started.close()
            raise LogUnavailable(
                f"Cannot connect to Kafka at {self.address}: {_first_failure.text or error}."
                " Check the address, and kafka.security with its credentials."
            ) from None


class Client:
    """Connects on first use. A client that failed is never used again, whatever it remembers."""

    def __init__(
        self, address: str, connect: Callable[[], Any], close: Callable[[Any], None]
    ) -> None:
        self._address = address
        self._connect = connect
        self._close = close
        self._lock = threading.RLock()
        self._client: Any = None

    @contextmanager
    def use(self) -> Iterator[Any]:
        with self._lock:
            if self._client is None:
                self._client = self._connect()
            try:
                yield self._client
            except errors.AuthorizationError as error:
                self.close()
                raise AntrailError(
                    f"Kafka at {self._address} denies access: {error}. Grant this user"
                    " the topics, groups and transactional id that start with kafka.prefix."
                ) from None
            except (errors.KafkaError, TimeoutError) as error:
                self.close()
                cause = str(error)[:300] or "no answer in time"
                raise LogUnavailable(f"Kafka at {self._address} failed: {cause}.") from None

    def ask[AnswerT](self, question: Callable[[Any], AnswerT]) -> AnswerT:
        """For the admin client, which gives up while a leader or a coordinator is starting."""
        deadline = time.monotonic() + CONNECT_TIMEOUT
        with self.use() as client:
            while True:
                try:
                    return question(client)
                except errors.BrokerResponseError as error:
                    if not isinstance(error, errors.RetriableError) or time.monotonic() > deadline:
                        raise
                time.sleep(0.1)

    def close(self) -> None:
        with self._lock:
            client, self._client = self._client, None
        if client is not None:
            with suppress(errors.KafkaError):
                self._close(client)


def within_timeout(call: Callable[[], object]) -> None:
    """For the client's transaction calls, which would wait for ever."""
    outcome: Future[object] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    outcome.result(TIMEOUT)


def _close(client: Any) -> None:
    client.close()


def _abandon(producer: Any) -> None:
    producer.close(timeout=0)


def _security(settings: KafkaSettings) -> dict[str, Any]:
    options: dict[str, Any] = {"security_protocol": settings.security}
    if settings.security.startswith("SASL"):
        if not (settings.username and settings.password):
            raise AntrailError(f"{settings.security} needs kafka.username and kafka.password.")
        options["sasl_mechanism"] = settings.mechanism
        options["sasl_plain_username"] = settings.username
        options["sasl_plain_password"] = settings.password
    elif settings.password:
        raise AntrailError("kafka.password is set but unused. Set kafka.security to SASL_SSL.")
    if settings.security.endswith("SSL"):
        options["ssl_context"] = _tls(settings)
    elif settings.ca_file or settings.certificate_file:
        raise AntrailError("A TLS file is set but unused. Set kafka.security to SSL or SASL_SSL.")
    return options


def _tls(settings: KafkaSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file or None)
        if settings.certificate_file:
            key = settings.key_file or None
            context.load_cert_chain(settings.certificate_file, key, settings.key_password)
    except OSError as error:
        raise AntrailError(
            f"kafka.ca_file, kafka.certificate_file or kafka.key_file cannot be read: {error}."
        ) from None
    return context
