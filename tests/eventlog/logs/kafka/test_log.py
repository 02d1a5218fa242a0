import threading
from contextlib import closing

import pytest
from kafka import KafkaAdminClient, KafkaProducer
from kafka.admin import ConfigResource, ScramMechanism, UserScramCredentialUpsertion

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.logs.kafka import clients, group
from antrail.eventlog.logs.protocol import (
    LogUnavailable,
    Message,
    Progress,
    Role,
    Topic,
    read_to_end,
)
from deploy.broker.local import free_port
from tests.brokers import PASSWORD
from tests.sites import Site, eventually, likes


@pytest.fixture
def sasl(own_broker, prefix):
    return {
        "kafka.prefix": prefix,
        "kafka.security": "SASL_SSL",
        "kafka.ca_file": own_broker.certificate,
        "kafka.username": "shop",
        "kafka.password": PASSWORD,
    }


def test_no_topic_is_left_to_the_brokers_retention(tmp_path, broker, prefix):
    with KafkaAdminClient(bootstrap_servers=broker.address) as admin:
        theirs = {f"{prefix}.events": {}, f"{prefix}.rejected": {"configs": {"retention.ms": "9"}}}
        admin.create_topics(theirs, wait_for_metadata=True)
        Site(tmp_path, broker.address, {"kafka.prefix": prefix}).close()

        def config(topic, key):
            name = f"{prefix}.{topic}"
            described = admin.describe_configs([ConfigResource("topic", name)])
            return described["topic"][name].get(key, {}).get("value")

        eventually(lambda: config("events", "retention.ms") == str(30 * 86_400_000))
        assert config("rejected", "retention.ms") == "9"
        assert config("journal", "retention.ms") == "-1"
        assert config("lists", "cleanup.policy") == "compact"


def test_a_longer_retention_is_never_shortened(tmp_path, broker, prefix):
    name = f"{prefix}.events"
    with KafkaAdminClient(bootstrap_servers=broker.address) as admin:
        admin.create_topics([name], wait_for_metadata=True)
        Site(tmp_path, broker.address, {"kafka.prefix": prefix, "log.events_days": 1}).close()
        resources = [ConfigResource("topic", name)]
        explicit = eventually(lambda: admin.describe_configs(resources)["topic"][name])
    assert int(explicit["retention.ms"]["value"]) > 86_400_000


def test_the_journal_keeps_its_last_days_for_other_workers(on_kafka):
    on_kafka.log.append([Message(Topic.JOURNAL, b"recent")] * 3)
    on_kafka.log.trim(3)
    assert on_kafka.log.starts(Topic.JOURNAL) == {0: 0}


def test_a_failed_transaction_leaks_nothing_into_the_next(on_kafka, monkeypatch):
    log, hang = on_kafka.log, threading.Event()
    with monkeypatch.context() as patch, closing(log.committer()) as first:
        patch.setattr(KafkaProducer, "commit_transaction", lambda producer: hang.wait())
        patch.setattr(clients, "TIMEOUT", 1)
        with pytest.raises(LogUnavailable, match="no answer in time"):
            first.commit([Message(Topic.JOURNAL, b"lost")], {1: Progress(99, "j", 1, 0)})
    hang.set()
    with closing(log.committer()) as second:
        second.commit([Message(Topic.JOURNAL, b"kept")], {0: Progress(1, "j", 1, 0)})
    assert list(eventually(lambda: log.progress(Role.SEQUENCER))) == [0]
    eventually(lambda: [record.value for _, record in read_to_end(log, Topic.JOURNAL)] == [b"kept"])


def test_a_join_that_hangs_is_made_again(on_kafka, monkeypatch):
    monkeypatch.setattr(group, "_JOIN_TIMEOUT", 1)
    with closing(on_kafka.log.join("worker")) as member:

        def owned():
            member.renew({})
            return member.ownership().partitions

        eventually(owned)
        member.on_partitions_revoked([])
        assert not owned()
        eventually(owned, timeout=20)


def test_lists_have_no_transaction_markers_to_stall_readers(on_kafka):
    on_kafka.send(likes(100))
    with on_kafka.serving():
        on_kafka.settle()
    records = sum(1 for _ in read_to_end(on_kafka.log, Topic.LISTS))
    assert 0 < records == sum(on_kafka.log.inspect(Topic.LISTS).ends.values())


def test_sasl_over_tls_works_and_the_password_is_stored_nowhere(tmp_path, own_broker, sasl, caplog):
    caplog.set_level("DEBUG")
    with Site(tmp_path, own_broker.secure["SASL_SSL"], sasl) as site:
        site.send(likes(20))
        with site.serving():
            site.settle()
        site.assert_consistent(20)
    assert PASSWORD not in caplog.text
    assert not any(PASSWORD.encode() in file.read_bytes() for file in site.state.rglob("*.*"))


def test_scram_and_client_certificates_work(tmp_path, own_broker, sasl, prefix):
    with KafkaAdminClient(bootstrap_servers=own_broker.address) as admin:
        user = UserScramCredentialUpsertion("shop", ScramMechanism.SCRAM_SHA_512, PASSWORD)
        admin.alter_user_scram_credentials([user])
    mutual = {"kafka.prefix": prefix, "kafka.security": "SSL", "kafka.key_file": own_broker.key}
    mutual |= dict.fromkeys(["kafka.ca_file", "kafka.certificate_file"], own_broker.certificate)
    for offset, overrides in enumerate([mutual, sasl | {"kafka.mechanism": "SCRAM-SHA-512"}]):
        with Site(tmp_path, own_broker.secure[overrides["kafka.security"]], overrides) as site:
            assert site.log.append([Message(Topic.EVENTS, b"{}")]) == offset


@pytest.mark.parametrize(
    ("listener", "change", "cause"),
    [
        (
            "SASL_SSL",
            {"kafka.password": "wrong-secret"},
            "(Authentication failed|disconnected).*credentials",
        ),
        ("SASL_SSL", {"kafka.ca_file": ""}, "certificate verify failed"),
        ("SASL_SSL", {"kafka.ca_file": "missing.pem"}, "kafka.ca_file"),
        ("SASL_SSL", {"kafka.security": "PLAINTEXT"}, "Set kafka.security"),
        (None, {}, "Cannot connect to Kafka at 127.0.0.1.*ECONNREFUSED"),
    ],
)
def test_a_broker_that_cannot_be_used_gives_one_line(
    tmp_path, own_broker, sasl, monkeypatch, listener, change, cause
):
    monkeypatch.setattr(clients, "CONNECT_TIMEOUT", 1)
    address = own_broker.secure.get(listener, f"127.0.0.1:{free_port()}")
    threads = set(threading.enumerate())
    with pytest.raises(AntrailError, match=cause) as caught:
        Site(tmp_path, address, sasl | change)
    assert "\n" not in str(caught.value)
    assert "wrong-secret" not in str(caught.value)
    eventually(lambda: set(threading.enumerate()) <= threads, timeout=5)
