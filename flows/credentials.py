"""The secrets of a service or a farm. They are made on first use, in a folder that only their owner can read."""

import json
import os
import secrets
import socket
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock
from platformdirs import user_data_path

from stereoroto.core.base.errors import InputError
from stereoroto.core.base.proxies import AUTHORITY, bypass_proxies
from stereoroto.flows.certificates import for_server, self_signed, without_key

LOGIN, CERTIFICATE, _AUTHORITY_KEY = "prefect-login", "dask.pem", "prefect-ca-key.pem"


def home() -> Path:
    """Find the folder where a service keeps its database."""
    return Path(os.environ.get("STEREOROTO_HOME") or user_data_path("stereoroto")).absolute()


def secrets_folder() -> Path:
    return Path(os.environ.get("STEREOROTO_SECRETS") or home() / "secrets").absolute()


def make_secrets() -> Path:
    """Make the secrets unless they exist, and return their folder."""
    folder = secrets_folder()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            # The last file of each set marks it as whole.
            for last, make in ((LOGIN, _new_secrets), (AUTHORITY, _new_authority)):
                for name, content in () if (folder / last).exists() else make().items():
                    _write_private(folder / name, content)
    except OSError as error:
        raise InputError(f"The secrets cannot be kept in {folder}: {error.strerror}.") from error
    return folder


def read_login() -> str:
    """Read the Prefect server's login. Raises InputError if there is none."""
    try:
        return (secrets_folder() / LOGIN).read_text().strip()
    except OSError as error:
        raise InputError(
            f"There is no login in {secrets_folder()}; `stereoroto serve` makes one, and STEREOROTO_SECRETS finds it."
        ) from error


def adopt_secrets() -> None:
    """Put the login and the certificates into the environment, for this process and its children.

    Call it before Prefect and Dask are imported, which is when they read it.
    """
    os.environ["PREFECT_API_AUTH_STRING"] = read_login()
    trust_server()
    os.environ["DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION"] = "True"
    for use in (
        "CA_FILE",
        *(f"{role}__{part}" for role in ("CLIENT", "SCHEDULER", "WORKER") for part in ("CERT", "KEY")),
    ):
        os.environ[f"DASK_DISTRIBUTED__COMM__TLS__{use}"] = str(secrets_folder() / CERTIFICATE)


def trust_server() -> None:
    """Have Prefect's client trust the farm's own server, unless it has been told whom to trust."""
    if (secrets_folder() / AUTHORITY).exists():
        os.environ.setdefault("PREFECT_API_SSL_CERT_FILE", str(secrets_folder() / AUTHORITY))
    bypass_proxies(os.environ.get("PREFECT_API_URL", ""))


def server_certificate(host: str) -> Path:
    """Issue a certificate for a server on this machine, under every name that it is known to go by."""
    try:
        authority = (secrets_folder() / _AUTHORITY_KEY).read_text()
    except OSError as error:
        raise InputError(f"{secrets_folder()} has no {_AUTHORITY_KEY}; `stereoroto serve secrets` adds it.") from error
    names = [host, "localhost", "127.0.0.1", socket.gethostname(), socket.getfqdn()]
    with suppress(OSError):
        names += socket.gethostbyname_ex(socket.gethostname())[2]
    names.append(urlsplit(os.environ.get("PREFECT_API_URL", "")).hostname or host)
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    return _write_private(home() / "server.pem", for_server(authority, dict.fromkeys(names)))


def _write_private(path: Path, content: str) -> Path:
    (partial := path.with_name("partial")).touch(mode=0o600)
    partial.write_text(content)
    return partial.replace(path)


def _new_secrets() -> dict[str, str]:
    """Generate each secret's content, by file name."""
    database, key, secret = secrets.token_hex(24), secrets.token_hex(10), secrets.token_hex(24)
    identity = {"name": "stereoroto", "credentials": [{"accessKey": key, "secretKey": secret}], "actions": ["Admin"]}
    return {
        CERTIFICATE: self_signed("stereoroto"),
        "postgres-password": database,
        "pgpass": f"*:*:*:prefect:{database}\n",
        "s3-identities.json": json.dumps({"identities": [identity]}),
        "s3-credentials": f"[default]\naws_access_key_id = {key}\naws_secret_access_key = {secret}\n",
        LOGIN: f"stereoroto:{secrets.token_urlsafe(24)}",
    }


def _new_authority() -> dict[str, str]:
    authority = self_signed(f"stereoroto farm {secrets.token_hex(4)}", is_authority=True)
    return {_AUTHORITY_KEY: authority, AUTHORITY: without_key(authority)}
