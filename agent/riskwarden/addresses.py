"""Where the agent listens."""

import ipaddress
import socket

from riskwarden.errors import InputError, UnavailableError


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def open_port(listen: str) -> socket.socket:
    host, _, port = listen.rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise InputError(f"cannot listen on {listen!r}: give HOST:PORT, such as 127.0.0.1:9464")
    host = host.strip("[]") or "127.0.0.1"
    try:
        server = socket.create_server(
            (host, int(port)), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise UnavailableError(
            f"cannot listen on {listen}: {error.strerror}; choose another with --listen"
        ) from None
    # Connections inherit this. Without it, each answer on a kept-alive one waits 40 ms.
    server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return server


def url_of(port: socket.socket) -> str:
    host, number = port.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        host = socket.gethostname()
    return f"http://[{host}]:{number}" if ":" in host else f"http://{host}:{number}"
