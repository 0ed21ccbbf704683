"""One field's accuracy, from the answers whose truth is known. Pure arithmetic."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import BaseModel

from bdog_graph.jobs.scoring.statistics import Group, Judged, cuts, number_right, share_of_all

THRESHOLDS = (0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


@dataclass(frozen=True)
class AuditedAnswer:
    """One field of one row.

    It is in the random sample, or was checked for a reason such as doubt, or is unknown. Those
    checked for a reason say nothing about the unknown ones, and count only for themselves.
    """

    confidence: float | None
    was_right: bool | None = None  # the machine's answer
    is_right: bool | None = None  # what the sheet holds now
    is_sampled: bool = False


class Share(BaseModel):
    accuracy: float | None = None
    interval: tuple[float, float] | None = None


class Threshold(BaseModel):
    threshold: float
    handed_over: float  # the share of answers below it
    accuracy_of_the_rest: float | None
    checked: int  # how many of the rest that rests on


class FieldAudit(Share):
    """Its own accuracy is that of the machine's answers, before anybody corrected one."""

    checked: int
    sampled: int
    unchecked: int
    sheet: Share = Share()
    thresholds: list[Threshold] = []


def estimate(entries: Sequence[AuditedAnswer], threshold: float = 1) -> FieldAudit:
    """`threshold` is the confidence below which the batch took an answer for doubtful."""
    entries = _sampled_only_where_needed(entries, threshold)
    sample = [each for each in entries if each.is_sampled]
    known = [each for each in entries if each.is_right is not None and not each.is_sampled]
    pool, unknown = len(entries) - len(known), len(entries) - len(known) - len(sample)
    audit = FieldAudit(checked=len(entries) - unknown, sampled=len(sample), unchecked=unknown)
    if not entries or (pool and not sample):
        return audit

    def share(base: float, *rights: float) -> Share:
        middle, low, high = (round((base + each) / len(entries), 4) for each in rights)
        return Share(accuracy=middle, interval=(min(low, middle), max(high, middle)))

    right = sum(bool(each.was_right) for each in sample)
    rate, by_reason = right / len(sample) if sample else 0, sum(bool(e.was_right) for e in known)
    groups = [Group(len(known), len(known), by_reason), Group(pool, len(sample), right)]
    machine = share(0, *(len(entries) * each for each in share_of_all(groups)))
    least, most = number_right(right, len(sample), pool)
    now_right = sum(bool(each.is_right) for each in entries)
    audit.accuracy, audit.interval = machine.accuracy, machine.interval
    audit.sheet = share(now_right, unknown * rate, least - right, most - right)
    weight = pool / max(len(sample), 1)  # how many entries each sampled one stands for
    judged = [
        Judged(e.confidence or 0, e.was_right, weight if e.is_sampled else 1) for e in entries
    ]
    audit.thresholds = [
        Threshold(
            threshold=cut.threshold,
            handed_over=round(cut.handed_over, 4),
            accuracy_of_the_rest=cut.accuracy and round(cut.accuracy, 4),
            checked=cut.checked,
        )
        for cut in cuts(judged, THRESHOLDS)
    ]
    return audit


def _sampled_only_where_needed(
    entries: Sequence[AuditedAnswer], threshold: float
) -> Sequence[AuditedAnswer]:
    """If the doubtful answers were reviewed after the draw, the doubtful ones in the sample say
    nothing about those that are left. Those below every unknown one count for themselves."""
    unknown = [each.confidence or 0 for each in entries if each.is_right is None]
    was_reviewed = any(each.is_right is not None and not each.is_sampled for each in entries)
    least = min(*unknown, threshold) if unknown and was_reviewed else 0
    return [replace(e, is_sampled=False) if (e.confidence or 0) < least else e for e in entries]
