"""How often the audit's 95% intervals hold the truth, over seeded sheets and samples."""

import random
from itertools import product

from bdog_graph.jobs.audit.estimates import AuditedAnswer, estimate
from evals.measuring import keep

ROWS, SAMPLES, ACCURACIES, REVIEWED = (100, 1000), (10, 50), (0.6, 0.9, 0.99), (0, 0.3, 0.8)
TRIALS = 500


def trial(chance, rows, sampled, accuracy, reviewed):
    """The reviewed answers are the doubtful ones, and only half of them are right."""
    doubtful = [chance.random() < 0.5 for _ in range(rows) if chance.random() < reviewed]
    others = [chance.random() < accuracy for _ in range(rows - len(doubtful))]
    entries = [AuditedAnswer(0.5, was_right, True) for was_right in doubtful]
    entries += [
        AuditedAnswer(0.9, was_right, True, is_sampled=True) for was_right in others[:sampled]
    ]
    found = estimate(entries + [AuditedAnswer(0.9)] * len(others[sampled:]))
    machine = reviewed * 0.5 + (1 - reviewed) * accuracy  # on further files like these
    sheet = (len(doubtful) + len(others[:sampled]) + sum(others[sampled:])) / rows
    pairs = ((found.interval, machine), (found.sheet.interval, sheet))
    return [low <= round(truth, 4) <= high for (low, high), truth in pairs]


if __name__ == "__main__":
    chance, covered = random.Random(0), {"answers": [], "sheet": []}
    for case in product(ROWS, SAMPLES, ACCURACIES, REVIEWED):
        trials = [trial(chance, *case) for _ in range(TRIALS)]
        for shares, hits in zip(covered.values(), zip(*trials, strict=True), strict=True):
            shares.append(sum(hits) / TRIALS)
    keep(
        "audit_intervals",
        {
            name: {"cases": len(shares), "mean": sum(shares) / len(shares), "worst": min(shares)}
            for name, shares in covered.items()
        },
    )
