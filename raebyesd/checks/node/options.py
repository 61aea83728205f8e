"""What a caller may add to a runner's command line. Any other option might load code or change an outcome."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Options:
    """Each is a list of names. One that ends with `=` takes a value."""

    harmless: str
    # These leave tests out, by their titles or by stopping early.
    narrowing: str
    # Known only so that their values are not taken for files.
    refused: str
    reporters: str

    def kind(self, name: str) -> str:
        lists = {"harmless": self.harmless, "narrowing": self.narrowing}
        return next((kind for kind, names in lists.items() if {name, f"{name}="} & set(names.split())), "")

    def takes_value(self, name: str) -> bool:
        return f"{name}=" in f"{self.harmless} {self.narrowing} {self.refused}".split()


_OPTIONS = {
    "node": Options(
        "--test-reporter= --test-concurrency= --experimental-test-coverage --no-warnings --trace-warnings",
        "--test-name-pattern= --test-skip-pattern=",
        "--import= --require= -r= --loader= --experimental-loader= --env-file= --conditions= -C="
        " --test-reporter-destination= --test-timeout= --test-shard=",
        "spec tap dot junit",
    ),
    "vitest": Options(
        "--run --no-watch --reporter= --silent --no-color --color --coverage --no-coverage --no-cache"
        " --hideSkippedTests --no-file-parallelism --maxWorkers= --logHeapUsage --passWithNoTests",
        "-t= --testNamePattern= --bail= --project= --exclude=",
        "-c= --config= -r= --root= --dir= --environment= --pool= --mode= --retry= --outputFile= --shard="
        " --testTimeout=",
        "default verbose dot basic tap tap-flat json junit tree agent minimal",
    ),
    "jest": Options(
        "--ci --verbose --silent -i --runInBand --colors --no-colors --no-color --coverage --no-coverage"
        " --no-cache -w= --maxWorkers= --noStackTrace --detectOpenHandles --forceExit --passWithNoTests"
        " --no-watchman --expand -e",
        "-t= --testNamePattern= --testPathPattern= --testPathPatterns= --runTestsByPath -b --bail",
        "-c= --config= --rootDir= --env= --reporters= --testTimeout= --selectProjects= --testMatch= --shard=",
        "",
    ),
    "mocha": Options(
        "-R= --reporter= -c --color --colors -C --no-color --no-colors --exit --full-trace --inline-diffs"
        " --forbid-only --forbid-pending --check-leaks -s= --slow=",
        "-g= --grep= -f= --fgrep= -i --invert -b --bail",
        "-r= --require= --config= --file= -t= --timeout= -u= --ui= --extension= --ignore= --exclude= -p="
        " --project= --retries= -O= --reporter-option= -n= --node-option= --loader= --import= -j= --jobs=",
        "spec dot min list tap json progress",
    ),
}
_REPORTER = ("--test-reporter", "--reporter", "-R")
# The daemon never watches anyway.
_NEEDLESS = ("--watch=false", "--watchAll=false")


@dataclass
class Words:
    # Each is an option as it was spelled, in one word or two.
    options: list[tuple[str, ...]] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)


def split(runner: str, arguments: Sequence[str]) -> Words:
    words, rest = Words(), [word for word in arguments if word not in _NEEDLESS]
    while rest:
        word = rest.pop(0)
        if not word.startswith("-"):
            words.operands.append(word)
        elif rest and _OPTIONS[runner].takes_value(word) and not rest[0].startswith("-"):
            words.options.append((word, rest.pop(0)))
        else:
            words.options.append((word,))
    return words


def kind_of(runner: str, option: tuple[str, ...]) -> str:
    """`harmless`, `narrowing`, or empty for an option that is refused."""
    known = _OPTIONS[runner]
    name, joined, value = "=".join(option).partition("=")
    if name in _REPORTER and value not in known.reporters.split():
        return ""
    return "" if known.takes_value(name) and not joined else known.kind(name)


def filters_titles(runner: str, arguments: Sequence[str]) -> bool:
    return any(kind_of(runner, option) == "narrowing" for option in split(runner, arguments).options)
