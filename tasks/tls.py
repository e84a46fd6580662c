"""Keeping one broken TLS connection from breaking the others of its thread.

After a write to a closed socket, Python 3.14 leaves the error in OpenSSL's queue. The next read that has to wait, on
any connection, then fails with it, and Dask loses a healthy worker for good. And a connection that is reset
just before its handshake raises a ValueError, on which Dask gives up reconnecting.
"""

import ssl
from contextlib import suppress
from functools import cache
from typing import Any

from tornado.iostream import IOStream, SSLIOStream, StreamClosedError


@cache
def isolate_tls_errors() -> None:
    """Have each of Dask's connections in this process fail with an OSError, and empty the queue as it closes."""
    close, start_tls, context = SSLIOStream.close, IOStream.start_tls, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

    def close_cleanly(stream: SSLIOStream, exc_info: Any = False) -> None:
        with suppress(ssl.SSLError):
            context.set_ciphers("none")  # `ssl` has no call that empties the queue, but this refusal does.
        close(stream, exc_info)

    def start_if_open(stream: IOStream, *arguments: Any, **named: Any) -> Any:
        if stream.closed():
            raise StreamClosedError(stream.error)
        return start_tls(stream, *arguments, **named)

    IOStream.start_tls = start_if_open  # type: ignore[method-assign,assignment]
    SSLIOStream.close = close_cleanly  # type: ignore[method-assign,assignment]


def dask_setup(_server: Any) -> None:
    """Do the same for a scheduler or a nanny that preloads this module."""
    isolate_tls_errors()
