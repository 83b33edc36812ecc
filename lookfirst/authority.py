"""A local certificate authority, and the server certificates that it signs."""

import ipaddress
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

from feeds.errors import UserError
from feeds.store import write_atomically

Name = x509.DNSName | x509.IPAddress

AUTHORITY_DAYS = 3650
# Apple's systems refuse a server certificate that lasts more than 825 days.
SERVER_DAYS = 820
# Devices trust the authority for everything, so it is barred from the names and addresses of the internet.
PRIVATE_ZONES = ("localhost", "local", "lan", "internal", "home.arpa")
PRIVATE_NETWORKS = (
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "172.16.0.0/12",
    "192.168.0.0/16",
    "::1/128",
    "fc00::/7",
)


def _covers(subtree: x509.GeneralName, name: Name) -> bool:
    if isinstance(name, x509.DNSName):
        return isinstance(subtree, x509.DNSName) and f".{name.value}".endswith(f".{subtree.value}")
    return isinstance(subtree, x509.IPAddress) and name.value in ipaddress.ip_network(subtree.value)


def new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def read_certificate(path: Path) -> x509.Certificate:
    try:
        return x509.load_pem_x509_certificate(path.read_bytes())
    except ValueError:
        raise UserError(f"{path} is not a PEM certificate; move it away") from None


def read_key(path: Path) -> ec.EllipticCurvePrivateKey:
    try:
        key = serialization.load_pem_private_key(path.read_bytes(), None)
    except (ValueError, TypeError):
        key = None
    if not isinstance(key, ec.EllipticCurvePrivateKey):
        raise UserError(f"{path} is not a key that `lookfirst cert` made; move it away")
    return key


def write_certificate(path: Path, certificate: x509.Certificate) -> None:
    write_atomically(path, certificate.public_bytes(serialization.Encoding.PEM))


def write_key(path: Path, key: ec.EllipticCurvePrivateKey) -> None:
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    write_atomically(path, pem, private=True)


def names_of(certificate: x509.Certificate) -> list[Name]:
    return list(certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value)


def _builder(
    title: str, key: ec.EllipticCurvePrivateKey, days: int, *, signs: bool
) -> x509.CertificateBuilder:
    start = datetime.now(UTC) - timedelta(days=1)  # Devices' clocks differ.
    usage = x509.KeyUsage(not signs, False, False, False, False, signs, signs, False, False)
    return (
        x509.CertificateBuilder()
        .subject_name(_subject(title))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(start + timedelta(days=days))
        .add_extension(x509.BasicConstraints(ca=signs, path_length=0 if signs else None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _subject(title: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, title)])


@dataclass(frozen=True, slots=True)
class Authority:
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey

    @classmethod
    def create(cls, names: Sequence[Name]) -> "Authority":
        """It may sign for private names and addresses, and for `names`."""
        permitted: list[x509.GeneralName] = [x509.DNSName(zone) for zone in PRIVATE_ZONES]
        permitted += [x509.IPAddress(ipaddress.ip_network(network)) for network in PRIVATE_NETWORKS]
        for name in names:
            if not any(_covers(subtree, name) for subtree in permitted):
                is_name = isinstance(name, x509.DNSName)
                permitted.append(name if is_name else x509.IPAddress(ipaddress.ip_network(name.value)))
        key = new_key()
        # Trust stores tell authorities apart by their titles.
        title = f"lookfirst local authority {key.public_key().public_numbers().x & 0xFFFFFFFF:08x}"
        builder = _builder(title, key, AUTHORITY_DAYS, signs=True).issuer_name(_subject(title))
        builder = builder.add_extension(x509.NameConstraints(permitted, None), critical=True)
        return cls(builder.sign(key, hashes.SHA256()), key)

    def may_sign(self, name: Name) -> bool:
        constraints = self.certificate.extensions.get_extension_for_class(x509.NameConstraints).value
        return any(_covers(subtree, name) for subtree in constraints.permitted_subtrees or ())

    def has_signed(self, certificate: x509.Certificate) -> bool:
        try:
            certificate.verify_directly_issued_by(self.certificate)
        except (ValueError, TypeError, InvalidSignature):
            return False
        return True

    def sign(self, names: Sequence[Name], key: ec.EllipticCurvePrivateKey) -> x509.Certificate:
        days = min(SERVER_DAYS, (self.certificate.not_valid_after_utc - datetime.now(UTC)).days)
        if days < 2:
            raise UserError(
                "the local authority has expired; add --new-authority, and install that on devices"
            )
        return (
            _builder("lookfirst server", key, days, signs=False)
            .issuer_name(self.certificate.subject)
            .add_extension(x509.SubjectAlternativeName(names), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self.key.public_key()), False)
            .sign(self.key, hashes.SHA256())
        )
