"""A period's report for people and for spreadsheets."""

import csv
import io
import math

from faultd.core.incidents.reports.availability import Availability, PeriodReport
from faultd.core.incidents.reports.markdown import moment, one_line, table
from faultd.core.incidents.wording import duration

_HEADER = (
    *("Component", "Kind", "Availability", "Outages", "Down", "Longest"),
    *("Degraded", "Planned work", "Unwatched"),
)


def period_markdown(report: PeriodReport) -> str:
    begins = f"The history begins at {moment(report.history_begins)}."
    if report.end <= report.start:
        return f"# Availability\n\nNothing is known of that period. {begins}\n"
    notable = [row for row in report.components if _is_notable(row, report.unwatched_s)]
    count, rest = report.incidents, len(report.components) - len(notable)
    unwatched = f"For {duration(report.unwatched_s)} of that, faultd was stopped or blind. "
    parts = [
        f"# Availability from {moment(report.start)} to {moment(report.end)}",
        f"{count:,} incident{'s' * (count != 1)} in {duration(report.end - report.start)}. "
        f"{unwatched if report.unwatched_s >= 1 else ''}{begins}",
    ]
    if notable:
        parts.append(table(_HEADER, map(_cells, notable)))
        parts.append("Planned work and unwatched time count neither for availability nor against.")
    if rest:
        others = f"{rest:,} {'other ' * bool(notable)}component{'s' * (rest > 1)}"
        parts.append(f"{others} had no fault while faultd watched.")
    return "\n\n".join(parts) + "\n"


def period_csv(report: PeriodReport) -> str:
    """Each row has its period, so that a sheet of several reports can still be read."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*Availability._fields, "from", "to", "history_begins"])
    times = [moment(each) for each in (report.start, report.end, report.history_begins)]
    writer.writerows(
        [_inert(row.component), _inert(row.kind), *row[2:], *times] for row in report.components
    )
    return text.getvalue()


def _inert(text: str) -> str:
    """A spreadsheet would run a cell that starts as a formula does."""
    cell = one_line(text)
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell


def _is_notable(row: Availability, daemon_unwatched_s: float) -> bool:
    return bool(row.outages or row.degraded_s or row.planned_s) or (
        row.unwatched_s > daemon_unwatched_s + 1
    )


def _cells(row: Availability) -> list[str]:
    seconds = (row.outage_s, row.longest_outage_s, row.degraded_s, row.planned_s, row.unwatched_s)
    times = [duration(each) if each else "" for each in seconds]
    return [row.component, row.kind, _percent(row.availability), f"{row.outages:,}", *times]


def _percent(ratio: float | None) -> str:
    """Rounded down, so that only no outage at all is 100%."""
    return "unknown" if ratio is None else f"{math.floor(round(ratio * 1e6, 3)) / 1e4:.4f}%"
