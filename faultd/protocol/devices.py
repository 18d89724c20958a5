"""A device's own word on one of its ports or neighbours."""

from dataclasses import dataclass
from typing import Annotated, Self

import pydantic
from pydantic import AfterValidator, ConfigDict, Field, model_validator

from faultd.protocol.results import MAX_NOTE_LENGTH, Rejection, UnixSeconds, read_each

_Name = Annotated[str, Field(min_length=1, max_length=1024)]
_LONGEST_QUOTED = 100


class DeviceReport(pydantic.BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    node: _Name | None = None  # an id, a host name or any of its addresses
    port: _Name | None = None
    address: _Name | None = None  # of the port
    neighbor: _Name | None = None
    session: bool = False  # of BGP or BFD, whose neighbour may be several hops away
    component: _Name | None = None
    up: bool
    admin: bool = False  # it was shut on purpose
    time: UnixSeconds | None = None
    detail: Annotated[str, AfterValidator(lambda text: text[:MAX_NOTE_LENGTH])] | None = None

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.component or self.address or (self.node and (self.port or self.neighbor))):
            raise ValueError("needs a component, an address, or a node with a port or neighbor")
        return self


def read_reports(payload: bytes) -> tuple[list[DeviceReport], list[Rejection]]:
    """One object or an array of them, within the limits of results. A bad one costs only itself."""
    return read_each(payload, DeviceReport.model_validate, "reports")


def write_reports(reports: list[DeviceReport]) -> bytes:
    lines = (report.model_dump_json(exclude_defaults=True) for report in reports)
    return f"[{','.join(lines)}]".encode()


@dataclass(frozen=True, slots=True)
class PortState:
    """One port in a poll of the operator's Prometheus, named as its device names it."""

    node: str
    port: str
    up: bool
    admin_down: bool
    errors_per_s: float  # input errors
    age_s: float = 0.0  # since Prometheus scraped it


@dataclass(frozen=True)
class Quote:
    """A report as an incident keeps it."""

    source: str
    unix_s: float
    up: bool
    admin: bool = False
    node: str | None = None
    port: str | None = None
    neighbor: str | None = None
    detail: str | None = None

    @classmethod
    def of(cls, report: DeviceReport, source: str, unix_s: float) -> Self:
        names = report.node, report.port or report.address, report.neighbor
        node, port, neighbor = (name and name[:_LONGEST_QUOTED] for name in names)
        source = source[:_LONGEST_QUOTED]
        return cls(source, unix_s, report.up, report.admin, node, port, neighbor, report.detail)

    def is_about_the_same(self, other: "Quote") -> bool:
        return (self.node, self.port, self.neighbor) == (other.node, other.port, other.neighbor)
