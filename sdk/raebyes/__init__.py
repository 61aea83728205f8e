"""The RAEBYES SDK. The names in `__all__` are the public Python API; everything else is internal."""

# Every hook imports this package, so the exports load on first use and `typing` is not imported.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from raebyes.client import Client
    from raebyes.enforcing import enforced
    from raebyes.grades import CheckResult, Grade
    from raebyes.grading import judge
    from raebyes.judging import Breach, VarianceReport, variance
    from raebyes.link import DaemonUnavailable, RaebyesError
    from raebyes.sanitizer import MalformedCall, TruncatedCall, sanitize
    from raebyes.spasm import EnforcedError, EnforcedWarning
    from raebyes.wire import Execution, Finding, Hint, Report, Status

__version__ = "0.1.0"
__all__ = [
    "Breach",
    "CheckResult",
    "Client",
    "DaemonUnavailable",
    "EnforcedError",
    "EnforcedWarning",
    "Execution",
    "Finding",
    "Grade",
    "Hint",
    "MalformedCall",
    "RaebyesError",
    "Report",
    "Status",
    "TruncatedCall",
    "VarianceReport",
    "enforced",
    "judge",
    "sanitize",
    "variance",
]

_HOMES = {
    "Breach": "judging",
    "CheckResult": "grades",
    "Client": "client",
    "DaemonUnavailable": "link",
    "EnforcedError": "spasm",
    "EnforcedWarning": "spasm",
    "Execution": "wire",
    "Finding": "wire",
    "Hint": "wire",
    "Grade": "grades",
    "MalformedCall": "sanitizer",
    "RaebyesError": "link",
    "Report": "wire",
    "Status": "wire",
    "TruncatedCall": "sanitizer",
    "VarianceReport": "judging",
    "enforced": "enforcing",
    "judge": "grading",
    "sanitize": "sanitizer",
    "variance": "judging",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"raebyes.{_HOMES[name]}"), name)
