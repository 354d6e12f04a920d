"""Runs an agent and its port until it is told to stop."""

import logging
import signal
import socket

import uvicorn

from riskwarden.addresses import is_loopback, url_of
from riskwarden.credentials import TOKEN_VARIABLE, configured_token
from riskwarden.runtime.agent import Agent
from riskwarden.web.app import create_app

logger = logging.getLogger(__name__)


def serve(agent: Agent, port: socket.socket) -> None:
    on_loopback = is_loopback(port.getsockname()[0])
    if not on_loopback and configured_token(agent.config.http) is None:
        logger.warning("Off loopback and without %s, only probes and signed hooks are served", TOKEN_VARIABLE)
    app = create_app(agent, on_loopback=on_loopback)
    server = uvicorn.Server(
        uvicorn.Config(
            app, log_config=None, access_log=False, server_header=False, timeout_graceful_shutdown=10
        )
    )
    # uvicorn raises the signal again once it stops, which by default would skip the agent's last commit.
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, server.handle_exit)
    agent.start(on_failure=lambda: setattr(server, "should_exit", True))
    try:
        logger.info("Serving %s", url_of(port))
        server.run([port])
    finally:
        agent.stop()
