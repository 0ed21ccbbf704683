"""Where a run of many debates stands, and when going on would only waste the rest."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from bdog_graph.errors import BdogError
from bdog_graph.models.failures import FATAL, TRANSIENT
from bdog_graph.models.meter import Meter
from bdog_graph.result import Failure

_OUTAGE = 25  # questions in a row that got no reply


@dataclass
class Tally:
    total: int
    meter: Meter
    statuses: Counter[str] = field(default_factory=Counter)  # of the debates that have ended
    stopped_by: BdogError | None = None
    _silent: int = 0

    def stop(self, error: BdogError) -> None:
        self.stopped_by = self.stopped_by or error

    def stops_at(self, error: Failure | None) -> bool:
        """Whether the failure is no fault of its question's, which is then left to do."""
        self._silent = self._silent + 1 if error and error.kind == TRANSIENT else 0
        if error and (error.kind in (*FATAL, "budget") or self._silent >= _OUTAGE):
            self.stop(BdogError(error.message, error.kind))
            return True
        return False

    def remarks(self) -> list[str]:
        """For a progress bar."""
        return [f"{count:,} {name}" for name, count in self.statuses.items() if name != "done"]
