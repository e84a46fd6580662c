"""The secrets of a service or a farm. They are made on first use, in a folder that only their owner can read."""

import json
import os
import secrets
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from filelock import FileLock
from platformdirs import user_data_path

from stereoroto.core.base.errors import InputError

LOGIN, CERTIFICATE = "prefect-login", "dask.pem"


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
            if not (folder / LOGIN).exists():
                for name, content in _new_secrets().items():
                    (folder / "partial").touch(mode=0o600)
                    (folder / "partial").write_text(content)
                    (folder / "partial").replace(folder / name)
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
    """Put the login and the certificate into the environment, for this process and its children.

    Call it before Prefect and Dask are imported, which is when they read it.
    """
    os.environ["PREFECT_API_AUTH_STRING"] = read_login()
    os.environ["DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION"] = "True"
    for use in ("CA_FILE", "CLIENT__CERT", "SCHEDULER__CERT", "WORKER__CERT"):
        os.environ[f"DASK_DISTRIBUTED__COMM__TLS__{use}"] = str(secrets_folder() / CERTIFICATE)


def _new_secrets() -> dict[str, str]:
    """Generate each secret's content, by file name. The login comes last, and so marks a whole set."""
    database, key, secret = secrets.token_hex(24), secrets.token_hex(10), secrets.token_hex(24)
    identity = {"name": "stereoroto", "credentials": [{"accessKey": key, "secretKey": secret}], "actions": ["Admin"]}
    return {
        CERTIFICATE: _certificate(),
        "postgres-password": database,
        "pgpass": f"*:*:*:prefect:{database}\n",
        "s3-identities.json": json.dumps({"identities": [identity]}),
        "s3-credentials": f"[default]\naws_access_key_id = {key}\naws_secret_access_key = {secret}\n",
        LOGIN: f"stereoroto:{secrets.token_urlsafe(24)}",
    }


def _certificate() -> str:
    """Generate a key and its self-signed certificate. Whoever has them belongs to the cluster.

    Dask's own temporary certificate would expire in a year.
    """
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "stereoroto")])
    valid = now - timedelta(days=1), now + timedelta(days=3650)
    certificate = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), *valid)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return (private + certificate.sign(key, hashes.SHA256()).public_bytes(pem)).decode()
