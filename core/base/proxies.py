"""Keeping the traffic between our own parts away from a proxy, which would see Prefect's login and the thumbnails."""

import os
from urllib.parse import urlsplit

AUTHORITY = "prefect-ca.pem"
"""The file by which a farm's parts trust its own Prefect server."""


def trusts_own_server() -> bool:
    return os.environ.get("PREFECT_API_SSL_CERT_FILE", "").endswith(AUTHORITY)


def bypass_proxies(*urls: str) -> None:
    """Have this process and its children go straight to loopback, and to those of some servers that are the farm's.

    One with a public certificate, such as Prefect Cloud, may be out of reach without the proxy.
    """
    listed = os.environ.get("no_proxy", os.environ.get("NO_PROXY", ""))
    if listed.strip() != "*":
        own = (urlsplit(url).hostname for url in urls if url.startswith("http://") or trusts_own_server())
        hosts = filter(None, [*map(str.strip, listed.split(",")), "127.0.0.1", "localhost", *own])
        os.environ.update(dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join(dict.fromkeys(hosts))))
