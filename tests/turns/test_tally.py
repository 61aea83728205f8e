import pytest

from raebyesd.checks.model import Check, Result, Run
from raebyesd.runs.tally import Tally

PARENT = "a_test.go::TestSizes"


def run(**outcomes):
    ids = {PARENT + ("" if row == "parent" else f"[{row}]"): outcome for row, outcome in outcomes.items()}
    tests = {name: Result(id=name, origin=PARENT, outcome=outcome) for name, outcome in ids.items()}
    return Run(exit_code=0, seconds=1, ending="exited", reported=True, tests=tests)


@pytest.mark.parametrize("order", [1, -1])
def test_subtests_outlast_a_listing_that_has_only_their_parent(order):
    tally = Tally(check=Check(name="go", command="go test ./...", runner="go"))
    steps = [(run(parent="not_run"), True), (run(parent="passed", small="passed", large="skipped"), False)]
    for each, listing in steps[::order]:
        tally = tally.plus(each, listing=listing, everything=False)
    assert tally.complete
    assert sorted(row.outcome for row in tally.rows[PARENT]) == ["passed", "passed", "skipped"]
