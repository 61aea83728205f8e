"""Source to facts. A language is one module that fits `facts.Language`, and one entry here."""

from raebyesd.languages import go, javascript, python, rust
from raebyesd.languages.facts import Language

# The first to give a file a role decides, and Python has one for anything in `tests/`.
LANGUAGES: dict[str, Language] = {"go": go, "rust": rust, "javascript": javascript, "python": python}
