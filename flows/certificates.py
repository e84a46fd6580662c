"""Making TLS certificates, each as PEM text after its key."""

import ipaddress
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_PEM = serialization.Encoding.PEM
_TEN_YEARS, _LONGEST_FOR_A_BROWSER = timedelta(days=3650), timedelta(days=820)


def self_signed(name: str, *, is_authority: bool = False) -> str:
    """Make a key and a certificate that vouches for itself. Dask's own temporary one would expire in a year."""
    key = ec.generate_private_key(ec.SECP256R1())
    builder = _builder(name, key, _named(name), _TEN_YEARS)
    if is_authority:
        others = "digital_signature content_commitment key_encipherment data_encipherment key_agreement crl_sign"
        unused = dict.fromkeys([*others.split(), "encipher_only", "decipher_only"], False)
        builder = builder.add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        builder = builder.add_extension(x509.KeyUsage(key_cert_sign=True, **unused), critical=True)
    return _text(key, builder.sign(key, hashes.SHA256()))


def for_server(authority: str, hosts: Iterable[str]) -> str:
    """Make a key and a certificate for some host names and addresses, signed by an authority."""
    signer: Any = serialization.load_pem_private_key(authority.encode(), None)
    key, issuer = ec.generate_private_key(ec.SECP256R1()), x509.load_pem_x509_certificate(authority.encode())
    builder = _builder("stereoroto server", key, issuer.subject, _LONGEST_FOR_A_BROWSER)
    for extension in (
        x509.SubjectAlternativeName(map(_host, hosts)),
        x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.SERVER_AUTH]),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
    ):
        builder = builder.add_extension(extension, critical=False)
    return _text(key, builder.sign(signer, hashes.SHA256()))


def without_key(text: str) -> str:
    return x509.load_pem_x509_certificate(text.encode()).public_bytes(_PEM).decode()


def _builder(name: str, key: ec.EllipticCurvePrivateKey, issuer: x509.Name, life: timedelta) -> x509.CertificateBuilder:
    start, public = datetime.now(UTC) - timedelta(days=1), key.public_key()
    builder = x509.CertificateBuilder(issuer, _named(name), public, x509.random_serial_number(), start, start + life)
    return builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)


def _named(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])


def _host(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name.encode("idna").decode())


def _text(key: ec.EllipticCurvePrivateKey, certificate: x509.Certificate) -> str:
    private = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return (private + certificate.public_bytes(_PEM)).decode()
