"""The HTTP server's settings."""

from typing import Annotated

from msgspec import Meta

from antrail.eventlog.common.settings_base import Section

_SECRET = {"secret": True}


class Tokens(Section, frozen=True):
    """Each may hold several tokens, separated by commas. A token may have several rights."""

    read: Annotated[
        str, Meta(description="Token for lists, metrics and the dashboard.", extra=_SECRET)
    ] = ""
    ingest: Annotated[str, Meta(description="Token for posting what users do.", extra=_SECRET)] = ""
    catalogue: Annotated[
        str, Meta(description="Token for posting `item` events.", extra=_SECRET)
    ] = ""
    erase: Annotated[str, Meta(description="Token for erasing users.", extra=_SECRET)] = ""
    admin: Annotated[str, Meta(description="Token with all four rights.", extra=_SECRET)] = ""


class HttpSettings(Section, frozen=True):
    tokens: Tokens = Tokens()
    origins: Annotated[
        tuple[Annotated[str, Meta(pattern=r"^https?://[a-z0-9.:\[\]_-]+$")], ...],
        Meta(
            description='Other sites whose pages may call the API, as `["https://shop.example"]`.'
        ),
    ] = ()
    max_body: Annotated[int, Meta(ge=1024, description="Bytes in a request's body.")] = 4 << 20
