"""Finds out whether a loopback connection was opened by a proxy on this machine.

A recent nginx passes a request on with nothing added, so only its socket gives it away. Linux says
who owns a socket. Elsewhere no proxy is found.
"""

import asyncio
import io
import os
import socket
import struct
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

Address = tuple[str, int]

# The other common proxies add a forwarding header by default.
_PROXIES = ("nginx", "haproxy")

# See sock_diag(7). The structures are nlmsghdr followed by inet_diag_req_v2 or inet_diag_msg.
_NETLINK_SOCK_DIAG = 4
_SOCK_DIAG_BY_FAMILY = 20
_NLM_F_REQUEST = 1
_TCP_LISTEN = 10
_ANY = 0xFFFFFFFF
_REQUEST = struct.Struct("=IHH8x BB2xI 2s2s16s16s4xII")
_REPLY = struct.Struct("=4xH10x xB62xII")


class _Socket(NamedTuple):
    """The inode is 0 once the socket's process has closed it."""

    state: int
    uid: int
    inode: int


class _Proxy(NamedTuple):
    name: str
    pid: int
    uid: int


class LocalProxies:
    """The proxy processes that run on this machine."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "peers")
        self._processes: dict[tuple[str, int], _Proxy | None] = {}
        self._proxies: list[_Proxy] = []
        self._listed_up_to = b""

    async def find(self, client: Address | None, server: Address) -> str | None:
        """The name of the proxy at the client's end of this connection, if there is one.

        A client that has already reset the connection has no address.
        """
        if sys.platform != "linux":
            return None
        try:
            return await self._find(client, server)
        except OSError:
            # A sandbox may hide /proc or forbid netlink.
            return None

    async def _find(self, client: Address | None, server: Address) -> str | None:
        loop = asyncio.get_running_loop()
        if _newest_pid() != self._listed_up_to:
            await loop.run_in_executor(self._thread, self._list_processes)
        if not (proxies := self._proxies):
            return None
        if client and (theirs := _look_up(client, server)) and theirs.inode:
            suspects = [proxy for proxy in proxies if proxy.uid == theirs.uid]
            if not suspects:
                return None
            for proxy in suspects:
                if await loop.run_in_executor(self._thread, _holds, proxy, theirs):
                    return proxy.name
        # Hanging up before the reply must not be a way to get a write through.
        return proxies[0].name if _has_hung_up(client, server) else None

    def _list_processes(self) -> None:
        if (newest := _newest_pid()) == self._listed_up_to:
            return
        with os.scandir("/proc") as entries:
            # The inode tells a process from an earlier one with the same id.
            keys = [(entry.name, entry.inode()) for entry in entries if entry.name.isdigit()]
        known = self._processes
        self._processes = {key: known[key] if key in known else _as_proxy(key[0]) for key in keys}
        self._proxies = list(filter(None, self._processes.values()))
        self._listed_up_to = newest


def _newest_pid() -> bytes:
    """While this stays the same, no process has started."""
    with io.FileIO("/proc/loadavg") as file:
        return file.read(128).split()[-1]


def _as_proxy(pid: str) -> _Proxy | None:
    with suppress(OSError, psutil.Error):
        name = os.fsdecode(Path("/proc", pid, "comm").read_bytes()).strip()
        if name in _PROXIES:
            return _Proxy(name, int(pid), psutil.Process(int(pid)).uids().effective)
    return None


def _holds(proxy: _Proxy, theirs: _Socket) -> bool:
    """Whether a proxy that runs as the socket's user has that socket open."""
    try:
        for descriptor in Path(f"/proc/{proxy.pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                if descriptor.readlink().name == f"socket:[{theirs.inode}]":
                    return True
    except PermissionError:
        # Another user's descriptors are hidden, so an account of the proxy's own must do as a sign.
        return proxy.uid not in (0, os.geteuid())
    except FileNotFoundError, ProcessLookupError:
        pass
    return False


def _has_hung_up(client: Address | None, server: Address) -> bool:
    if client is None:
        return True
    if theirs := _look_up(client, server):
        return theirs.inode == 0
    # A reset removes both ends, and the kernel then finds the listener in place of ours.
    ours = _look_up(server, client)
    return ours is not None and ours.state == _TCP_LISTEN


def _look_up(local: Address, remote: Address) -> _Socket | None:
    family = socket.AF_INET6 if ":" in local[0] else socket.AF_INET
    header = (_REQUEST.size, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST)
    ports = (port.to_bytes(2, "big") for _, port in (local, remote))
    hosts = (socket.inet_pton(family, host) for host, _ in (local, remote))
    request = _REQUEST.pack(*header, family, socket.IPPROTO_TCP, _ANY, *ports, *hosts, _ANY, _ANY)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(request)
        kind, *fields = _REPLY.unpack(kernel.recv(_REPLY.size).ljust(_REPLY.size))
    return _Socket(*fields) if kind == _SOCK_DIAG_BY_FAMILY else None
