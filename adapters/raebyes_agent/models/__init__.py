"""Model servers. `connect` gives a `Model`, and `model.py` has all that the loop knows of one."""

from raebyes_agent.models.connecting import connect

__all__ = ["connect"]
