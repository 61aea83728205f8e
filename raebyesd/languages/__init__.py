"""Source to facts. A language is one module that fits `facts.Language`, and one entry here."""

from raebyesd.languages import python
from raebyesd.languages.facts import Language

LANGUAGES: dict[str, Language] = {"python": python}
