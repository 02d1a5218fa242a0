"""Who may do what. With no token set, only this machine gets in, and it has every right."""

import hmac
import ipaddress
import re
from enum import Flag, auto

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.formats.batch import Kind
from antrail.serving.settings import HttpSettings, Tokens

SET_A_TOKEN = "Set a token first: export ANTRAIL_HTTP_TOKENS_ADMIN=$(openssl rand -hex 24)"

_TOKEN = re.compile(r"[!-~]{16,}")


class Right(Flag):
    READ = auto()
    INGEST = auto()
    CATALOGUE = auto()
    ERASE = auto()

    def __str__(self) -> str:
        return " or ".join(str(right.name).lower() for right in self)


NO_RIGHTS = Right(0)
ALL_RIGHTS = ~NO_RIGHTS
WRITE_RIGHTS = ~Right.READ


def right_to_post(kind: Kind | None) -> Right:
    if kind is Kind.FORGET:
        return Right.ERASE
    return Right.CATALOGUE if kind is Kind.ITEM else Right.INGEST


class Keyring:
    def __init__(self, tokens: Tokens) -> None:
        self._rights: dict[bytes, Right] = {}
        for name in tokens.__struct_fields__:
            granted = Right.__members__.get(name.upper(), ALL_RIGHTS)
            for token in _split(name, getattr(tokens, name)):
                self._rights[token] = self._rights.get(token, NO_RIGHTS) | granted

    @property
    def empty(self) -> bool:
        return not self._rights

    def rights(self, authorization: str) -> Right:
        """What the value of an Authorization header entitles a caller to."""
        if self.empty:
            return ALL_RIGHTS
        scheme, _, offered = authorization.partition(" ")
        for token, rights in self._rights.items():
            if scheme.lower() == "bearer" and hmac.compare_digest(token, offered.strip().encode()):
                return rights
        return NO_RIGHTS


def check_exposure(host: str, settings: HttpSettings) -> None:
    """Refuse to listen beyond this machine without a token."""
    if Keyring(settings.tokens).empty and not is_loopback(host):
        raise AntrailError(
            f"--host {host} would let anyone on the network read and erase users' data."
            f" {SET_A_TOKEN}"
        )


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _split(name: str, text: str) -> list[bytes]:
    tokens = [token.strip() for token in text.split(",")] if text else []
    if not all(map(_TOKEN.fullmatch, tokens)):
        raise AntrailError(
            f"A token in http.tokens.{name} is not 16 or more ASCII characters without spaces."
            " `openssl rand -hex 24` makes a good one."
        )
    return [token.encode() for token in tokens]
