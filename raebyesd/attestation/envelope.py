"""DSSE, version 1. No I/O. A payload is handed on only once a signature by the given key has held."""

from __future__ import annotations

import base64
import hashlib
import json
from contextlib import suppress

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from raebyes.link import RaebyesError

PAYLOAD_TYPE = "application/vnd.in-toto+json"
MOST_SIGNATURES = 100


class Rejected(RaebyesError):
    """The attestation proves nothing."""


class _Signature(msgspec.Struct):
    sig: str
    keyid: str | None = None


class _Envelope(msgspec.Struct, rename="camel"):
    payload: str
    payload_type: str
    signatures: list[_Signature]


def sealed(payload: bytes, key: Ed25519PrivateKey) -> bytes:
    signature = _Signature(_text(key.sign(_signed(PAYLOAD_TYPE, payload))), key_id(key.public_key()))
    return msgspec.json.encode(_Envelope(_text(payload), PAYLOAD_TYPE, [signature]))


def opened(content: bytes, key: Ed25519PublicKey) -> bytes:
    try:
        envelope = msgspec.convert(json.loads(content), _Envelope)
        payload = _bytes(envelope.payload)
        message = _signed(envelope.payload_type, payload)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise Rejected(f"It is no DSSE envelope: {error}") from error
    # A signature's `keyid` is only a hint, which nobody has signed.
    if not any(_holds(each, message, key) for each in envelope.signatures[:MOST_SIGNATURES]):
        raise Rejected("It was altered, or signed with another key.")
    if envelope.payload_type != PAYLOAD_TYPE:
        raise Rejected("What was signed is no in-toto statement.")
    return payload


def key_id(key: Ed25519PublicKey) -> str:
    """As securesystemslib derives it, since that passes over a signature under any other."""
    fields = {"keytype": "ed25519", "keyval": {"public": key.public_bytes_raw().hex()}, "scheme": "ed25519"}
    return hashlib.sha256(msgspec.json.encode(fields)).hexdigest()


def _holds(signature: _Signature, message: bytes, key: Ed25519PublicKey) -> bool:
    with suppress(InvalidSignature, ValueError):
        key.verify(_bytes(signature.sig), message)
        return True
    return False


def _signed(payload_type: str, payload: bytes) -> bytes:
    kind = payload_type.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)


def _text(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _bytes(text: str) -> bytes:
    """DSSE allows either alphabet."""
    return base64.b64decode(text, altchars=b"-_", validate=True)
