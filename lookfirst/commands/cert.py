"""`lookfirst cert`"""

import ipaddress
import json
import socket
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes

from feeds.addresses import is_private, pack
from feeds.errors import UserError
from feeds.names import normalise
from lookfirst import authority as pki
from lookfirst.authority import Authority, Name
from lookfirst.commands.common import Result, add_common, emit, items, settings_for
from resolver.listeners.endpoints import is_address, parse_endpoint, parse_url
from resolver.policy.admission import attached_networks
from resolver.settings import ListenSettings


def add_arguments(parser: ArgumentParser) -> None:
    add_common(parser)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="names or addresses to cover, besides this machine's own"
    )
    parser.add_argument(
        "--new-authority", action="store_true", help="replace the authority; devices must install the new one"
    )


def run(args: Namespace) -> int:
    settings = settings_for(args)
    folder = settings.state_dir / "tls"
    listen = settings.listen
    given = [_read_name(text) for text in items(args.names)]
    try:
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        result = _issue(
            folder,
            listen.certificate or folder / "cert.pem",
            listen.private_key or folder / "key.pem",
            _own_names(listen),
            given,
            args.new_authority,
        )
    except OSError as error:
        raise UserError(f"cannot use {error.filename or folder}: {error.strerror}") from None
    emit(args, result | {"in_settings": bool(listen.certificate and listen.private_key)}, _describe)
    return 0


def _read_name(text: str) -> Name:
    bare = text.strip().strip("[]")
    if is_address(bare):
        return x509.IPAddress(ipaddress.ip_address(pack(bare)))
    name = "" if any(mark in text for mark in ":/*") else normalise(text)
    if not name or "_" in name or name.rpartition(".")[2].isdigit():
        raise UserError(f"{text!r} cannot be on a certificate; give a host name or an address, with no port")
    return x509.DNSName(name)


def _own_names(listen: ListenSettings) -> list[Name]:
    bound = [parse_endpoint(text, 53)[0] for text in listen.dns + listen.dot + listen.doq]
    bound += [parse_url(url)[1] for url in listen.doh + listen.web]
    attached = [network.partition("/")[0] for network in attached_networks()]
    hosts = [listen.hostname] if listen.hostname else []
    hosts += [host for host in bound if any(pack(host))]
    hosts += [
        host for host in attached if is_private(pack(host)) and not ipaddress.ip_address(host).is_link_local
    ]
    names = [_read_name(host) for host in [*hosts, "localhost", "127.0.0.1", "::1"]]
    with suppress(UserError):
        names.append(_read_name(socket.gethostname().partition(".")[0] + ".local"))
    return names


def _issue(
    folder: Path, path: Path, key_path: Path, own: list[Name], given: list[Name], new_authority: bool
) -> dict[str, object]:
    authority_path, authority_key_path = folder / "authority.pem", folder / "authority-key.pem"
    if len({path, key_path, authority_path, authority_key_path}) < 4:
        raise UserError(
            "listen.certificate and listen.private_key must be two files, and not the authority's"
        )
    authority = None
    if authority_path.exists():
        authority = Authority(pki.read_certificate(authority_path), pki.read_key(authority_key_path))
    if path.exists():
        previous = pki.read_certificate(path)
        if authority is None or not authority.has_signed(previous):
            raise UserError(f"{path} was not signed by this local authority; move it away to replace it")
        given = given or pki.names_of(previous)
    names = list(dict.fromkeys(given + own))
    # With the same key, a renewal changes one file, and a running server never sees half of it.
    key = pki.read_key(key_path) if key_path.exists() else pki.new_key()
    is_new = authority is None or new_authority
    if authority is None or new_authority:
        authority = Authority.create(names)
    barred = [str(name.value) for name in names if not authority.may_sign(name)]
    if barred:
        raise UserError(
            f"the local authority may not sign for {', '.join(barred)}; "
            "add --new-authority, and install that on devices"
        )
    certificate = authority.sign(names, key)
    if is_new:
        pki.write_key(authority_key_path, authority.key)
        pki.write_certificate(authority_path, authority.certificate)
    if not key_path.exists():
        pki.write_key(key_path, key)
    pki.write_certificate(path, certificate)
    return {
        "authority": str(authority_path),
        "authority_is_new": is_new,
        "authority_sha256": authority.certificate.fingerprint(hashes.SHA256()).hex(":").upper(),
        "certificate": str(path),
        "private_key": str(key_path),
        "names": [str(name.value) for name in names],
        "expires": certificate.not_valid_after_utc.date().isoformat(),
    }


def _describe(result: Result) -> str:
    lines = [
        f"Wrote {result['certificate']}, valid until {result['expires']}",
        f"  for {', '.join(result['names'])}",
        "Install this authority on each device:"
        if result["authority_is_new"]
        else "The authority is unchanged:",
        f"  {result['authority']}",
        f"  SHA-256 {result['authority_sha256']}",
    ]
    if not result["in_settings"]:
        lines += [
            "Then add to your settings:",
            "  [listen]",
            '  doh = ["https://0.0.0.0:8443"]',
            *(
                f"  {key} = {json.dumps(result[key], ensure_ascii=False)}"
                for key in ("certificate", "private_key")
            ),
        ]
    return "\n".join(lines)
