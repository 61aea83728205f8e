"""JSON Schemas, made from the types that read and write each format. `schemas/` has a copy of each."""

from __future__ import annotations

from typing import Any

import msgspec

from raebyes.grades import Grade
from raebyes.wire import Report
from raebyesd.attestation.statement import Statement
from raebyesd.conf import Conf

KINDS: dict[str, type] = {"verdict": Report, "grade": Grade, "conf": Conf, "statement": Statement}


def schema(name: str) -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(KINDS[name])}
