"""The settings of the service, on top of the models'."""

from typing import Annotated

from msgspec import Meta

from antrail.eventlog.common.settings_base import Section
from antrail.eventlog.logs.kafka.settings import KafkaSettings
from antrail.eventlog.logs.protocol import LogSettings
from antrail.state.core.settings import ModelSettings


class OrderSettings(Section, frozen=True):
    delay: Annotated[
        float, Meta(ge=0, le=600, description="Seconds that an event waits for older ones.")
    ] = 0.2
    buffer_mb: Annotated[
        float, Meta(gt=0, le=1e5, description="Megabytes of events held to put them in order.")
    ] = 32


class PublishSettings(Section, frozen=True):
    sweep_share: Annotated[
        float,
        Meta(gt=0, le=1, description="The sweep's share of the time while events are arriving."),
    ] = 0.05


class CheckpointSettings(Section, frozen=True):
    interval: Annotated[
        float, Meta(ge=0, le=86_400, description="Seconds between checkpoints under load.")
    ] = 30
    shared: Annotated[
        str,
        Meta(
            description="A path or object-store URI from which new workers start.",
            extra={"secret": True},
        ),
    ] = ""


class MemorySettings(Section, frozen=True):
    limit_mb: Annotated[
        Annotated[float, Meta(gt=0, le=1e9)] | None,
        Meta(description="Memory that the service may use. Unset, the container's or machine's."),
    ] = None


class IngestSettings(Section, frozen=True):
    max_lag: Annotated[
        float, Meta(gt=0, description="HTTP ingest is refused while this many seconds behind.")
    ] = 60


class PipelineSettings(ModelSettings, frozen=True):
    order: OrderSettings = OrderSettings()
    publish: PublishSettings = PublishSettings()
    checkpoint: CheckpointSettings = CheckpointSettings()
    memory: MemorySettings = MemorySettings()
    ingest: IngestSettings = IngestSettings()
    log: LogSettings = LogSettings()
    kafka: KafkaSettings = KafkaSettings()
