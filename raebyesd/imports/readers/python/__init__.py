"""Python's imports, and what pytest loads besides."""

from raebyesd.imports.readers.python.project import is_traceable, links, may_read, outline, steers

__all__ = ["is_traceable", "links", "may_read", "outline", "steers"]
