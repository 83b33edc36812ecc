"""Signature algorithms, from DNSKEY bytes to a checking function.

They call cryptography directly, and only when the first key is used: importing dnspython's
wrappers for the same calls costs each worker 7 MB and 0.15 s more.
"""

from collections.abc import Callable
from functools import partial
from typing import Final

# Takes the signature and the signed data, and raises InvalidSignature or ValueError unless they fit.
Verify = Callable[[bytes, bytes], None]
# Takes a DNSKEY's public key field, and raises ValueError if it is malformed.
Algorithm = Callable[[bytes], Verify]

MNEMONICS: Final = {
    "RSAMD5": 1,
    "DSA": 3,
    "RSASHA1": 5,
    "DSA-NSEC3-SHA1": 6,
    "RSASHA1-NSEC3-SHA1": 7,
    "RSASHA256": 8,
    "RSASHA512": 10,
    "ECC-GOST": 12,
    "ECDSAP256SHA256": 13,
    "ECDSAP384SHA384": 14,
    "ED25519": 15,
    "ED448": 16,
}
MAX_RSA_BITS: Final = 4096  # RFC 3110 2
# The bound of FIPS 186. An exponent as long as the modulus would make one check take 10 ms.
MAX_EXPONENT_BITS: Final = 256


def supported_algorithms(allow_sha1: bool) -> dict[int, Algorithm]:
    algorithms: dict[int, Algorithm] = {
        8: partial(_rsa, 256),
        10: partial(_rsa, 512),
        13: partial(_ecdsa, 32),
        14: partial(_ecdsa, 48),
        15: _ed25519,
        16: _ed448,
    }
    if allow_sha1:  # RFC 9905 2
        algorithms[5] = algorithms[7] = partial(_rsa, 160)
    return algorithms


def algorithm_name(number: int) -> str:
    return next((name for name, known in MNEMONICS.items() if known == number), f"algorithm {number}")


def is_valid(verify: Verify, signature: bytes, data: bytes) -> bool:
    try:
        verify(signature, data)
    except Exception as error:
        from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm

        if isinstance(error, InvalidSignature | UnsupportedAlgorithm | ValueError):
            return False
        raise
    return True


def _rsa(hash_bits: int, material: bytes) -> Verify:
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import padding, rsa

    start = 3 if material[:1] == b"\0" else 1  # RFC 3110 2
    end = start + int.from_bytes(material[:start], "big")
    exponent = int.from_bytes(material[start:end], "big")
    modulus = int.from_bytes(material[end:], "big")
    if modulus.bit_length() > MAX_RSA_BITS or exponent.bit_length() > MAX_EXPONENT_BITS:
        raise ValueError("the key is too long")
    key = rsa.RSAPublicNumbers(exponent, modulus).public_key()
    scheme = padding.PKCS1v15()
    digest = {160: hashes.SHA1(), 256: hashes.SHA256(), 512: hashes.SHA512()}[hash_bits]
    return lambda signature, data: key.verify(signature, data, scheme, digest)


def _ecdsa(size: int, material: bytes) -> Verify:
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import ec, utils

    curve = ec.SECP256R1() if size == 32 else ec.SECP384R1()
    scheme = ec.ECDSA(hashes.SHA256() if size == 32 else hashes.SHA384())
    key = ec.EllipticCurvePublicKey.from_encoded_point(curve, b"\4" + material)
    encode = utils.encode_dss_signature

    def verify(signature: bytes, data: bytes) -> None:
        if len(signature) != 2 * size:  # RFC 6605 4
            raise ValueError("the signature has the wrong length")
        encoded = encode(int.from_bytes(signature[:size], "big"), int.from_bytes(signature[size:], "big"))
        key.verify(encoded, data, scheme)

    return verify


def _ed25519(material: bytes) -> Verify:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    return Ed25519PublicKey.from_public_bytes(material).verify


def _ed448(material: bytes) -> Verify:
    from cryptography.hazmat.primitives.asymmetric.ed448 import Ed448PublicKey

    return Ed448PublicKey.from_public_bytes(material).verify
