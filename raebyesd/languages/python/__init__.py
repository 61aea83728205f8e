"""Python facts, from LibCST: pytest and unittest."""

from raebyesd.languages.python.changes import survey
from raebyesd.languages.python.layout import role

__all__ = ["role", "survey"]
