"""How to reach a Kafka cluster."""

from typing import Annotated, Literal

from msgspec import Meta

from antrail.eventlog.common.settings_base import Section

_SECRET = {"secret": True}


class KafkaSettings(Section, frozen=True):
    prefix: Annotated[
        str,
        Meta(pattern=r"^[\w.-]{1,200}\Z", description="The start of topic and group names."),
    ] = "antrail"
    partitions: Annotated[
        int, Meta(ge=1, le=10_000, description="Partitions of a new events topic.")
    ] = 8
    security: Annotated[
        Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"],
        Meta(description="The security protocol of the brokers' listener."),
    ] = "PLAINTEXT"
    mechanism: Annotated[
        Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"], Meta(description="The SASL mechanism.")
    ] = "PLAIN"
    username: Annotated[str, Meta(description="The SASL user.")] = ""
    password: Annotated[str, Meta(description="The SASL password.", extra=_SECRET)] = ""
    ca_file: Annotated[
        str, Meta(description="PEM certificates to trust for TLS, if not the system's.")
    ] = ""
    certificate_file: Annotated[str, Meta(description="A PEM client certificate for TLS.")] = ""
    key_file: Annotated[str, Meta(description="The client certificate's PEM key.")] = ""
    key_password: Annotated[str, Meta(description="That key's password.", extra=_SECRET)] = ""
