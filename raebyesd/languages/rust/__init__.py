"""Rust, with its inline tests and doctests."""

from raebyesd.languages.rust.doctests import origin_of
from raebyesd.languages.rust.layout import role

__all__ = ["origin_of", "role"]
