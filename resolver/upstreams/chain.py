"""Verifies a QUIC server's certificates by the same trust as TLS, which cannot do it for us."""

import ipaddress
import warnings
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.x509.oid import ExtendedKeyUsageOID
from cryptography.x509.verification import (
    Criticality,
    ExtensionPolicy,
    PolicyBuilder,
    Store,
    VerificationError,
)

from resolver.listeners.endpoints import is_address
from resolver.upstreams.trust import Trust, WrongDates, certificate_error


def _may_serve(policy: object, certificate: object, usage: x509.ExtendedKeyUsage | None) -> None:
    if usage is not None and ExtendedKeyUsageOID.SERVER_AUTH not in usage:
        raise ValueError("it is not for servers")


def _is_authority(policy: object, certificate: object, constraints: x509.BasicConstraints) -> None:
    if not constraints.ca:
        raise ValueError("its issuer is not an authority")


def _may_sign(policy: object, certificate: object, usage: x509.KeyUsage | None) -> None:
    if usage is not None and not usage.key_cert_sign:
        raise ValueError("its issuer may not sign certificates")


# The library's default is the public web's profile, which private authorities that TLS accepts often miss.
_COMMON = ExtensionPolicy.permit_all().may_be_present(x509.ExtendedKeyUsage, Criticality.AGNOSTIC, _may_serve)
_SERVER = _COMMON.require_present(x509.SubjectAlternativeName, Criticality.AGNOSTIC, None)
_AUTHORITY = _COMMON.require_present(
    x509.BasicConstraints, Criticality.AGNOSTIC, _is_authority
).may_be_present(x509.KeyUsage, Criticality.AGNOSTIC, _may_sign)


def verify_chain(chain: Sequence[x509.Certificate], name: str, trust: Trust) -> None:
    """Raises ConnectionError."""
    subject = x509.IPAddress(ipaddress.ip_address(name)) if is_address(name) else x509.DNSName(name)
    now = datetime.now(UTC)
    try:
        leaf, *intermediates = chain
        # The moment nearest to now at which the server's own certificate is valid.
        start = max(certificate.not_valid_before_utc for certificate in chain)
        moment = min(max(now, start), leaf.not_valid_after_utc)
        policy = PolicyBuilder().store(_authorities(trust.bundle())).time(moment)
        policy = policy.extension_policies(ca_policy=_AUTHORITY, ee_policy=_SERVER)
        policy.build_server_verifier(subject).verify(leaf, intermediates)
    except (VerificationError, ValueError, OSError) as error:
        raise certificate_error(0, str(error).partition(" (encountered")[0]) from None
    if moment != now and trust.check_dates:
        raise WrongDates(early=now < moment)


def _authorities(path: Path) -> Store:
    with warnings.catch_warnings(action="ignore"):  # Some old roots have a serial number of zero.
        return Store(x509.load_pem_x509_certificates(path.read_bytes()))
