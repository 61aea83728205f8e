"""The RAEBYES SDK. The names in `__all__` are the public Python API; everything else is internal."""

# Every hook imports this package, so the exports load on first use and `typing` is not imported.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from raebyes.client import Client
    from raebyes.enforcing import enforced
    from raebyes.judging import Breach, VarianceReport, variance
    from raebyes.link import DaemonUnavailable, RaebyesError
    from raebyes.sanitizer import MalformedCall, TruncatedCall, sanitize
    from raebyes.spasm import EnforcedError, EnforcedWarning
    from raebyes.wire import Execution, Finding, Hint, Report, Status

__version__ = "0.1.0"
__all__ = [
    "Breach",
    "Client",
    "DaemonUnavailable",
    "EnforcedError",
    "EnforcedWarning",
    "Execution",
    "Finding",
    "Hint",
    "MalformedCall",
    "RaebyesError",
    "Report",
    "Status",
    "TruncatedCall",
    "VarianceReport",
    "enforced",
    "sanitize",
    "variance",
]

_HOMES = {
    "Breach": "judging",
    "Client": "client",
    "DaemonUnavailable": "link",
    "EnforcedError": "spasm",
    "EnforcedWarning": "spasm",
    "Execution": "wire",
    "Finding": "wire",
    "Hint": "wire",
    "MalformedCall": "sanitizer",
    "RaebyesError": "link",
    "Report": "wire",
    "Status": "wire",
    "TruncatedCall": "sanitizer",
    "VarianceReport": "judging",
    "enforced": "enforcing",
    "sanitize": "sanitizer",
    "variance": "judging",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"raebyes.{_HOMES[name]}"), name)
