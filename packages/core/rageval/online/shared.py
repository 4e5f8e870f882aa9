"""What scorers with equal settings have in common, so that one for each request costs no more."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from rageval.calls.ledger import Ledger
from rageval.engine.binding import BoundMetric
from rageval.engine.engine import Options
from rageval.online import exits
from rageval.online.alerts import Watches
from rageval.online.backlog import Backlog
from rageval.online.groups import Groups
from rageval.online.run_file import SharedRunFile
from rageval.online.sampling import MinuteCap
from rageval.online.telemetry import Telemetry
from rageval.runs.sink import Outbox


@dataclass
class Shared:
    bound: Sequence[BoundMetric]
    """The first scorer's, made from what it `asked` for. Others may bring objects of their own."""
    options: Options
    backlog: Backlog
    cap: MinuteCap
    ledger: Ledger
    groups: Groups
    first_rows: Watches
    """Over each scorer's first row, since one that serves a single request could never alert."""
    telemetry: Telemetry
    run_file: SharedRunFile | None = None
    asked: Sequence[object] = ()
    outboxes: dict[Hashable, Outbox] = field(default_factory=dict)
    said: set[str] = field(default_factory=set)
    """What has been logged, of the things that are logged once."""

    def outbox(self, name: str, *kind: object) -> Outbox:
        """One for each kind of destination, however many objects or closures of it are made."""
        most = max(self.backlog.limits.max_pending, 4 * self.options.max_workers)
        outbox = self.outboxes.setdefault((name, *kind), Outbox(name, most))
        exits.outboxes[outbox] = self.backlog.limits
        return outbox
