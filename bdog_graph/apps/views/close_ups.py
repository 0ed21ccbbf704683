"""What a page shows around a marked value."""

from __future__ import annotations

from bdog_graph.blueprint.regions import Region
from bdog_graph.documents.layout import is_close_under, over
from bdog_graph.documents.page_text import PageText

_GAP = 0.006  # of the picture, between a value and its outline


def outline_of(region: Region) -> Region:
    """A line on the region's own edge would cover its text."""
    return region.widened(_GAP, min(_GAP, region.height / 3))


def label_of(region: Region, printed: PageText) -> Region | None:
    """Where the words stand that come before the value in its row, or else just over it."""
    for row in printed.rows:
        for number, line in enumerate(row):
            if not line.region.holds(region):
                continue
            left, top, _, bottom = line.region.box
            if region.box[0] - left > line.region.width / 5:
                return Region.clipped(region.image, (left, top, region.box[0], bottom))
            above = [each for each in over(line, printed.lines)[:1] if is_close_under(each, line)]
            words = (e for e in (*row[:number][::-1], *above) if sum(map(str.isalpha, e.text)) > 2)
            return next((each.region for each in words), None)
    return None
