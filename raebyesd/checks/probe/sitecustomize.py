"""Linked into a folder on PYTHONPATH. A Python of any age may load it, so its syntax is the oldest."""

import os
import sys


def _start():  # type: () -> None
    folder = os.path.dirname(os.path.abspath(__file__))
    if sys.version_info[:2] >= (3, 8):  # noqa: UP036
        __import__("_raebyes_probe.unseen").unseen.start(folder)
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


_start()
