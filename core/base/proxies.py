"""Keeping the traffic between our own parts away from a proxy, which would see Prefect's login and the thumbnails."""

import os
from urllib.parse import urlsplit


def bypass_proxies(url: str = "") -> None:
    """Have this process and its children go straight to loopback, and to a server at a plain HTTP URL."""
    listed = os.environ.get("no_proxy", os.environ.get("NO_PROXY", ""))
    if listed.strip() != "*":
        server = urlsplit(url).hostname if url.startswith("http://") else None
        hosts = filter(None, [*map(str.strip, listed.split(",")), "127.0.0.1", "localhost", server])
        os.environ.update(dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join(dict.fromkeys(hosts))))
