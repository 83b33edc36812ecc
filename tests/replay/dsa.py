"""DSA (RFC 2536), which the product rightly lacks and most of Unbound's scenarios are signed with.

Their keys have 512 bits, which cryptography refuses, so the arithmetic is done here.
"""

import hashlib

from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature


def dsa(material):
    size = 64 + 8 * material[0]
    q = int.from_bytes(material[1:21], "big")
    p, g, y = (int.from_bytes(material[21 + n * size : 21 + (n + 1) * size], "big") for n in range(3))

    def verify(signature, data):
        if len(signature) == 41:
            r, s = int.from_bytes(signature[1:21], "big"), int.from_bytes(signature[21:], "big")
        else:
            r, s = decode_dss_signature(signature)
        w = pow(s, -1, q)
        h = int.from_bytes(hashlib.sha1(data).digest(), "big")
        if pow(g, h * w % q, p) * pow(y, r * w % q, p) % p % q != r:
            raise ValueError("the signature does not match")

    return verify
