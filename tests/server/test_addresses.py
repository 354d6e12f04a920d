import socket

from riskwarden.addresses import open_port


def test_connections_send_small_answers_at_once():
    with (
        open_port("127.0.0.1:0") as port,
        socket.create_connection(port.getsockname()),
        port.accept()[0] as accepted,
    ):
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
