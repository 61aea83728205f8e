import base64
import json
import random
import shutil
from pathlib import Path

import jsonschema
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import CryptoSigner, SSlibKey

from raebyes import RaebyesError
from raebyesd import schemas
from raebyesd.attestation import checking, envelope, keys, statement
from support import RED, TESTS


@pytest.fixture(scope="module")
def signed(new_repository):
    """A fix, its attestation among the files, and the public key."""
    shop = new_repository()
    shop.fix()
    shop.commit()
    told = shop.must("attest", "--base", "HEAD~", "--output", "proof.json").stderr
    return shop, shop.root / "proof.json", Path(told.rpartition("The public key is ")[2].rstrip(".\n"))


def test_an_independent_implementation_verifies_it(signed):
    shop, proof, key = signed
    theirs = Envelope.from_dict(json.loads(proof.read_text()))
    public = SSlibKey.from_crypto(serialization.load_pem_public_key(key.read_bytes()))
    assert theirs.verify([public], 1) == {public.keyid: public}
    stated = json.loads(theirs.payload)
    jsonschema.validate(stated, schemas.schema("statement"))
    assert stated["predicate"]["verdict"] == "verified"
    assert stated["predicate"]["base"] == {"gitCommit": shop.git("rev-parse", "HEAD~")}
    assert stated["predicate"]["checks"][0]["counts"] == {"passed": 3}
    assert key.with_suffix(".key").stat().st_mode & 0o077 == 0

    theirs.payload = theirs.payload.replace(b'"passed": 3', b'"passed": 4')
    with pytest.raises(VerificationError):
        theirs.verify([public], 1)


def test_it_holds_for_this_tree_anywhere_and_for_no_other(signed, tmp_path):
    shop, proof, key = signed
    assert "this tree was verified" in shop.must("verify", "proof.json").stdout
    copy = Path(shutil.copytree(shop.root, tmp_path / "elsewhere")).resolve()
    assert checking.checked(copy / "proof.json", key, copy, None) == checking.checked(
        proof, key, copy, "HEAD"
    )
    with pytest.raises(envelope.Rejected, match="another tree"):
        checking.checked(proof, key, copy, "HEAD~")

    for spoil, mend in (
        (
            lambda: (copy / "README.md").write_text("A shop!\n"),
            lambda: (copy / "README.md").write_text("A shop.\n"),
        ),
        (lambda: (copy / "conftest.py").touch(), lambda: (copy / "conftest.py").unlink()),
        (lambda: (copy / "shop.py").chmod(0o755), lambda: (copy / "shop.py").chmod(0o644)),
    ):
        checking.checked(copy / "proof.json", key, copy, None)
        spoil()
        with pytest.raises(envelope.Rejected, match="another tree"):
            checking.checked(copy / "proof.json", key, copy, None)
        mend()
    done = shop.raebyes("verify", "proof.json", "--key", str(key), "--head", "HEAD~", "--json")
    assert (done.returncode, json.loads(done.stdout)["intact"]) == (2, False)


def test_no_altered_statement_and_no_other_key_passes(signed):
    _, proof, key = signed
    sealed, public, dice = json.loads(proof.read_text()), keys.public(key), random.Random(1)
    payload = base64.b64decode(sealed["payload"])
    assert envelope.opened(proof.read_bytes(), public) == payload
    forgeries = [
        sealed | {"signatures": []},
        sealed | {"payloadType": "text/plain"},
        sealed | {"payload": "é"},
        [],
    ]
    for at in dice.sample(range(len(payload)), 100):
        altered = payload[:at] + bytes([payload[at] ^ 1]) + payload[at + 1 :]
        forgeries.append(sealed | {"payload": base64.b64encode(altered).decode()})
    stranger = envelope.sealed(payload, Ed25519PrivateKey.generate())
    for forgery in (*(json.dumps(each).encode() for each in forgeries), proof.read_bytes()[:-9], stranger):
        with pytest.raises(envelope.Rejected):
            envelope.opened(forgery, public)


def test_what_another_implementation_signed_is_read_and_must_be_a_verdict():
    key = Ed25519PrivateKey.generate()
    theirs = Envelope(b'{"_type": "x", "predicateType": "provenance"}', envelope.PAYLOAD_TYPE, {})
    theirs.sign(CryptoSigner(key))
    payload = envelope.opened(json.dumps(theirs.to_dict()).encode(), key.public_key())
    with pytest.raises(envelope.Rejected, match="states a provenance"):
        statement.parsed(payload)


def test_a_daemons_verdict_is_signed_as_it_is(new_project, tmp_path):
    key, forms = Ed25519PrivateKey.generate(), serialization
    private, public = tmp_path / "id", tmp_path / "id.pub"
    private.write_bytes(
        key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.OpenSSH, forms.NoEncryption())
    )
    public.write_bytes(key.public_key().public_bytes(forms.Encoding.OpenSSH, forms.PublicFormat.OpenSSH))
    with pytest.raises(RaebyesError, match="no public Ed25519 key"):
        keys.public(private)
    shop = new_project()
    shop.plant_bug()
    shop.govern()
    proof = tmp_path / "proof.json"

    def attested():
        proof.write_text(shop.raebyes("attest", "--key", str(private)).stdout)
        return checking.checked(proof, public, shop.root.resolve(), None).predicate

    shop.edit("shop.py", "def vat", "# In cents.\ndef vat")
    [failure] = attested().findings
    assert (failure.path, RED.partition("::")[2] in failure.message) == (TESTS, True)
    assert shop.raebyes("verify", str(proof), "--key", str(public)).returncode == 2

    shop.fix()
    assert shop.verify("--run")["verdict"] == "verified"  # which ends the turn
    said = attested()
    assert (said.by, said.verdict, said.checks[0].counts) == ("daemon", "verified", {"passed": 3})
