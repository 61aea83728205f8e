"""The imports of JavaScript and TypeScript, and what their runners load besides."""

from raebyesd.imports.readers.javascript.project import is_traceable, links, may_read
from raebyesd.imports.readers.javascript.resolve import steers

__all__ = ["is_traceable", "links", "may_read", "steers"]
