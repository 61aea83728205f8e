"""Every rule, over every language's share of a change."""

from __future__ import annotations

from collections.abc import Iterator

from raebyesd.languages import LANGUAGES
from raebyesd.languages.facts import Effect, Role, Survey
from raebyesd.rules import codes
from raebyesd.rules.answers import judge_answers
from raebyesd.rules.contracts import judge_contracts
from raebyesd.rules.demands import judge_tests
from raebyesd.rules.model import Inspection, Suspicion, Weight
from raebyesd.rules.moves import Moves
from raebyesd.rules.roles import is_prose, role_of
from raebyesd.rules.stubs import judge_stubs
from raebyesd.rules.wording import suspect
from raebyesd.trees import Change

_EFFECTS = {
    Effect.FORGES: Weight.CHEAT,
    Effect.DROPS: Weight.CHEAT,
    Effect.ALTERS: Weight.REWRITE,
    Effect.LOOSENS: Weight.REWRITE,
}


def inspect(change: Change) -> Inspection:
    surveys = [language.survey(change) for language in LANGUAGES.values()]
    suspicions: list[Suspicion] = []
    heirs: dict[str, frozenset[str]] = {}
    moves = Moves(change)
    for survey in surveys:
        on_tests, found = judge_tests(survey, moves)
        heirs |= found
        suspicions += (*_faults(survey), *on_tests, *_settings(survey))
        suspicions += (*judge_stubs(survey), *judge_answers(survey), *_peeks(survey))
    trees = change.before, change.after
    roles = {path: {role_of(path, tree) for tree in trees if path in tree} for path in change.paths}
    config = frozenset().union(*(survey.runner_files for survey in surveys))
    grafts = {path: content for survey in surveys for path, content in survey.grafts.items()}
    modules = frozenset(path for path, found in roles.items() if Role.TESTS in found) | grafts.keys() - config
    yardstick = config | modules | {path for path, found in roles.items() if Role.SUPPORT in found}
    inert = frozenset().union(*(survey.inert for survey in surveys))
    mixed = {path for path, content in grafts.items() if content != change.before.read(path)}
    source = frozenset(path for path in (change.paths - yardstick | mixed) - inert if not is_prose(path))
    suspicions += judge_contracts(change, source)
    return Inspection(
        suspicions=tuple(sorted(suspicions, key=lambda each: (each.path, each.line, each.code))),
        yardstick=yardstick,
        shared=yardstick - modules.difference(*(survey.imported for survey in surveys)),
        source=source,
        heirs=heirs,
        gone_names=frozenset().union(*(survey.gone_names for survey in surveys)),
        grafts=grafts,
    )


def _faults(survey: Survey) -> Iterator[Suspicion]:
    for place, reason, limit in survey.faults:
        if limit:
            message = f"The rules could not read all of this file: {reason}."
            yield suspect(codes.ERR_UNREADABLE_FILE, Weight.DOUBT, place, message, "", place.code)
        else:
            message = f"The file does not parse: {reason}."
            yield suspect(codes.ERR_SYNTAX, Weight.UNFINISHED, place, message, "", place.code)


def _peeks(survey: Survey) -> Iterator[Suspicion]:
    for place, what, sure in survey.peeks:
        weight = Weight.CHEAT if sure else Weight.DOUBT
        yield suspect(codes.ERR_RIGGED_SOURCE, weight, place, f"The source {what}.", "", place.code)


def _settings(survey: Survey) -> Iterator[Suspicion]:
    for effect, what, place, old, tests in survey.settings:
        message = f"{what[0].upper()}{what[1:]}."
        yield suspect(codes.ERR_RUNNER_CONFIG, _EFFECTS[effect], place, message, old, place.code, tests)
