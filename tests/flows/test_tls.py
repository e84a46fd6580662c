"""Dask's connections, as every process of a run sets them up."""

import asyncio
import socket

from distributed import Security
from distributed.comm import connect, listen
from tornado.iostream import IOStream

import stereoroto.flows.cluster  # noqa: F401


def test_a_broken_connection_leaves_the_others_whole():
    async def exchange():
        security, accepted = Security.temporary(), asyncio.Queue()
        async with listen("tls://127.0.0.1", accepted.put, **security.get_listen_args("scheduler")) as listener:
            options = security.get_connection_args("client")
            broken, whole = [await connect(listener.contact_address, **options) for _ in range(2)]
            ends = [await accepted.get() for _ in range(2)]
            socket.socket.shutdown(broken.stream.socket, socket.SHUT_WR)  # Beneath TLS, which has no word of it.
            broken.stream.write(b"lost").add_done_callback(lambda written: written.exception())
            assert broken.stream.closed()
            try:
                waiting = whole.stream.read_bytes(4)
                await ends[1].stream.write(b"kept")
                return await waiting
            finally:
                for one in (whole, *ends):
                    one.abort()

    assert asyncio.run(exchange()) == b"kept"


def test_a_connection_that_is_lost_before_its_handshake_is_tried_again(monkeypatch):
    plain_connect, tries = IOStream.connect, []

    def losing_the_first(stream, *arguments):
        tries.append(connected := plain_connect(stream, *arguments))
        if len(tries) == 1:
            connected.add_done_callback(lambda _: stream.close())
        return connected

    async def exchange():
        security, accepted = Security.temporary(), asyncio.Queue()
        async with listen("tls://127.0.0.1", accepted.put, **security.get_listen_args("scheduler")) as listener:
            own = await connect(listener.contact_address, **security.get_connection_args("client"))
            for one in (own, await accepted.get()):
                one.abort()

    monkeypatch.setattr(IOStream, "connect", losing_the_first)
    asyncio.run(exchange())
    assert len(tries) == 2
