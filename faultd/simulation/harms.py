"""The ways in which a component breaks."""

from typing import Literal, NamedTuple

Alarm = Literal["carrier", "hellos"]


class Packet(NamedTuple):
    """What a fault can tell packets apart by."""

    protocol: str = "icmp"
    size_bytes: int = 56  # of data, as a probe's `size_bytes`
    dscp: int = 0
    is_ipv6: bool = False


class Harm(NamedTuple):
    """`loss` and `delay_ms` are those of a round trip that crosses the component both ways.

    Each way bears half, unless `leaving` puts all of it on one direction of a link.
    """

    name: str
    loss: float = 0.0
    delay_ms: float = 0.0
    leaving: str | None = None  # the end of a link whose outgoing packets alone suffer
    noticed_by: Alarm | None = None  # how routing learns of it, if it ever does
    burst_s: float | None = None  # the loss comes as outages of this length
    over_bytes: int | None = None
    dscp: int | None = None
    protocol: str | None = None
    is_ipv6: bool | None = None

    def touches(self, packet: Packet) -> bool:
        return (
            (self.over_bytes is None or packet.size_bytes > self.over_bytes)
            and self.dscp in (None, packet.dscp)
            and self.protocol in (None, packet.protocol)
            and self.is_ipv6 in (None, packet.is_ipv6)
        )

    @property
    def one_way_loss(self) -> float:
        return self.loss if self.leaving else 1 - float((1 - self.loss) ** 0.5)

    @property
    def one_way_delay_ms(self) -> float:
        return self.delay_ms if self.leaving else self.delay_ms / 2


HARMS = {
    harm.name: harm
    for harm in (
        Harm("cut", loss=1.0, noticed_by="carrier"),  # of a router: its power is off
        Harm("lossy", loss=0.25),
        Harm("slow", delay_ms=25.0),
        Harm("silent", loss=1.0, noticed_by="hellos"),
        Harm("black_hole", loss=1.0),
    )
}
