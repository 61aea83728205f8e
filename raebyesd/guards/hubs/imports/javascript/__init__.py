"""The imports of JavaScript and TypeScript, and what their runners load besides."""

from raebyesd.guards.hubs.imports.javascript.project import is_traceable, links, may_read
from raebyesd.guards.hubs.imports.javascript.resolve import steers

__all__ = ["is_traceable", "links", "may_read", "steers"]
