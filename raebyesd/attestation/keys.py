"""Ed25519 keys, as `openssl genpkey` and `ssh-keygen` write them."""

from __future__ import annotations

import codecs
import os
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as formats
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from raebyes.link import RaebyesError

_UNREADABLE = (ValueError, TypeError, UnsupportedAlgorithm)


def own() -> Path:
    """It lies among the stores, which no confined check can read."""
    return platformdirs.user_state_path("raebyes") / "attest.key"


def own_public() -> Path:
    return own().with_suffix(".pub")


def make_own() -> None:
    try:
        _make_own()
    except OSError as error:
        raise RaebyesError(
            f"Cannot keep a key in {own().parent}: {error.strerror}. Name one with --key."
        ) from error


def _make_own() -> None:
    """Unless it is there. Of two that race, one key stays."""
    own().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=own().parent, buffering=0) as part, suppress(FileExistsError):
        key = Ed25519PrivateKey.generate()
        part.write(
            key.private_bytes(formats.Encoding.PEM, formats.PrivateFormat.PKCS8, formats.NoEncryption())
        )
        os.link(part.name, own())
    key_of_record = private(own()).public_key()
    own_public().write_bytes(
        key_of_record.public_bytes(formats.Encoding.PEM, formats.PublicFormat.SubjectPublicKeyInfo)
    )


def private(file: Path) -> Ed25519PrivateKey:
    content = _read(file)
    load = formats.load_ssh_private_key if b"OPENSSH" in content else formats.load_pem_private_key
    with suppress(*_UNREADABLE):
        if isinstance(key := load(content, None), Ed25519PrivateKey):
            return key
    raise RaebyesError(f"{file} is no private Ed25519 key in PEM or OpenSSH form, or it has a passphrase.")


def public(file: Path) -> Ed25519PublicKey:
    content = _read(file)
    load = formats.load_ssh_public_key if content.startswith(b"ssh-") else formats.load_pem_public_key
    with suppress(*_UNREADABLE):
        if isinstance(key := load(content), Ed25519PublicKey):
            return key
    raise RaebyesError(f"{file} is no public Ed25519 key in PEM or OpenSSH form.")


def _read(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            return stream.read(1 << 16).removeprefix(codecs.BOM_UTF8)
    except OSError as error:
        raise RaebyesError(f"Cannot read the key {file}: {error.strerror}.") from error
