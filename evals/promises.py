"""How often `bdog audit --promise` claims an accuracy that the sheet does not have.

Each simulated sheet has a fixed number of sure errors, at random places in the order of the draw.
Its reviewer looks at the result after every single check, and stops as soon as the claim is made.
"""

import random
from functools import cache
from itertools import product

from bdog_graph.jobs.audit.promise import errors_allowed, standing_of
from evals.measuring import keep


@cache
def checks_needed(rows, allowed, found):
    standing = standing_of([False] * found, rows, allowed)
    return found + standing.needed


def audited(rows, errors, allowed, chance):
    """The checks that were made, and the errors that are left."""
    for found, place in enumerate([*sorted(chance.sample(range(rows), errors)), rows]):
        if checks_needed(rows, allowed, found) <= place:
            return checks_needed(rows, allowed, found), errors - found
    raise AssertionError("a sheet that is checked whole keeps any promise")


def broken_share(rows, errors, accuracy, sheets, seed):
    chance, allowed = random.Random(seed), errors_allowed(accuracy, rows)
    return sum(audited(rows, errors, allowed, chance)[1] > allowed for _ in range(sheets)) / sheets


if __name__ == "__main__":
    cases = []
    for rows, accuracy in product((100, 1000), (0.95, 0.98, 0.99)):
        allowed = errors_allowed(accuracy, rows)
        for errors in sorted(
            {allowed + 1, allowed + 2, allowed + 3, 3 * allowed // 2 + 1, 3 * allowed}
        ):
            broken = broken_share(rows, errors, accuracy, 20_000, len(cases))
            cases.append({"rows": rows, "promise": accuracy, "errors": errors, "broken": broken})
    checks = {
        errors: round(
            sum(audited(1000, errors, 20, random.Random(n))[0] for n in range(1000)) / 1000
        )
        for errors in (0, 5, 10, 20, 50)
    }
    worst = max(cases, key=lambda each: each["broken"])
    keep(
        "promises", {"cases": len(cases), "worst": worst, "checks_for_98_of_1000_by_errors": checks}
    )
