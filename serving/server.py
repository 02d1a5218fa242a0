"""Runs the HTTP server beside a service."""

import asyncio
import gc
import logging
import socket
import threading
from functools import partial

import uvicorn

from antrail.eventlog.common.errors import AntrailError
from antrail.serving.api import build_app
from antrail.serving.backend.monitor import Monitor
from antrail.serving.backend.pipeline import Pipeline
from antrail.serving.backend.queues import Backend
from antrail.serving.live_shop import run_shop
from antrail.serving.security.access import check_exposure
from antrail.serving.settings import HttpSettings
from antrail.serving.transport.connections import TIMEOUTS, Connections, Wait, connection_limit
from antrail.serving.transport.protocol import BoundedProtocol
from antrail.state import precompile_calls

_DRAIN_SECONDS = 15
_BACKLOG = 2048

logger = logging.getLogger(__name__)


def listen(host: str, port: int, settings: HttpSettings) -> socket.socket:
    """Take the port before the state is loaded, so that a mistake shows at once."""
    check_exposure(host, settings)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        raise AntrailError(f"Cannot listen: {error.strerror}. Change --host or --port.") from None


def serve_http(
    service: Pipeline, listener: socket.socket, settings: HttpSettings, *, demo: bool = False
) -> None:
    """Serve until a signal comes or the service stops. Requests under way are finished first."""
    backend, monitor = Backend(service, settings.max_body), Monitor(service)
    connections = Connections(connection_limit())
    config = uvicorn.Config(
        build_app(backend, monitor, settings),
        http=partial(BoundedProtocol, connections),  # type: ignore[arg-type]
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        backlog=_BACKLOG,
        timeout_keep_alive=int(TIMEOUTS[Wait.NEXT_REQUEST]),
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    warming = threading.Thread(target=_warm_up)
    warming.start()
    logger.info("Serving from %d events at %s", service.engine.events, url(listener))
    try:
        with asyncio.Runner(loop_factory=config.get_loop_factory()) as runner:
            runner.get_loop().call_soon(connections.sweep_regularly)
            runner.run(_serve(uvicorn.Server(config), listener, backend, monitor, demo))
    finally:
        # It cannot load kernels once the interpreter has begun to shut down.
        warming.join()


def url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def _warm_up() -> None:
    """Load the kernels now, as a request would do it while it holds up the engine."""
    precompile_calls.learning()
    precompile_calls.ranking()
    # A full collection takes 0.1 s over the objects of numba and the libraries, which never die.
    gc.collect()
    gc.freeze()


async def _serve(
    server: uvicorn.Server, listener: socket.socket, backend: Backend, monitor: Monitor, demo: bool
) -> None:
    stopping = backend.service.stopping
    jobs = [server.serve([listener]), asyncio.to_thread(monitor.run)]
    if demo:
        jobs.append(asyncio.to_thread(run_shop, backend.service))
    tasks = [asyncio.ensure_future(job) for job in jobs]
    await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    server.should_exit = True
    stopping.set()
    await asyncio.wait(tasks)
    for task in tasks:
        task.result()
