"""Facts before and after, to suspicions. Pure: nothing here runs code or touches a file."""

from raebyesd.rules.inspection import inspect

__all__ = ["inspect"]
