"""Evidence for JavaScript, TypeScript, Go and Rust, from experiments on the new source.

A hunch names something new that tests should not depend on, and a small edit that takes it away. The
tests that fail under that edit do depend on it, and their titles tell whether they mean to.
"""

from __future__ import annotations

from collections.abc import Iterator

from raebyesd.evidence.model import Evidence
from raebyesd.evidence.trial import Trial


def probe(trial: Trial) -> Iterator[Evidence]:
    # Tree-sitter and its grammars load only for a project that needs them.
    from raebyesd.evidence.instrumented.experiments import evidence

    return evidence(trial)
