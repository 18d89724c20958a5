"""The messages that tell of ports, adjacencies and sessions: one table for each system."""

from typing import Literal, NamedTuple


class Form(NamedTuple):
    tag: str  # a pattern for the message's name, with which it starts
    text: str  # a pattern for what follows the tag and its colon
    state: str | None = None  # where the tag alone gives it
    # A notification only explains why a BGP session fell. In these three, the reason comes last.
    protocol: Literal["bgp", "bfd", "notification"] | None = None


# Most names are those of a report's keys. The lengths bound the time that any line can take.
_PORT = r"(?P<port>[^\s,()\"\]]{1,255})"
_NEIGHBOR = r"(?P<neighbor>[^\s,()%\"]{1,255})"
_PEER = r"(?P<neighbor>[0-9A-Fa-f]{0,4}[.:][0-9A-Fa-f.:]{1,44})(?:[%+][^\s(\"]{1,60})?"
_ADDRESS = r"(?P<address>[0-9]{1,3}(?:\.[0-9]{1,3}){3})"
_VRF = r"(?P<vrf>[^\s,()\"]{1,255})"
_STATE = r"(?P<state>[\w-]{1,20})"
_WAS = r"(?P<was>[\w-]{1,20})"
_ANY = r".{0,300}?"

_CHANGED_TO = rf"changed state to (?P<admin>[Aa]dministratively )?{_STATE}"
_PORT_CHANGE = rf"(?:Line protocol on )?Interface {_PORT}, {_CHANGED_TO}"
_BFD_SESSION = rf"BFD session (?:\S+ )?to neighbor {_PEER} on interface {_PORT}"

_IOS = (
    # A chassis puts the card's name before the severity, as in %LINK-SP-3-UPDOWN.
    Form(r"%(?:LINK|LINEPROTO)(?:-\w{1,12}){0,2}-\d-(?:UPDOWN|CHANGED)", _PORT_CHANGE),
    Form(r"%OSPF(?:v3)?-\d-ADJCHG", rf"{_ANY}Nbr {_NEIGHBOR} on {_PORT} from {_WAS} to {_STATE}"),
    Form(r"%CLNS-\d-ADJCHANGE", rf"{_ANY}Adjacency to {_NEIGHBOR} \({_PORT}\) {_STATE}"),
    # A failed attempt is `neighbor A active Down`. IOS's BFD messages name no peer.
    Form(r"%BGP-\d-ADJCHANGE", rf"neighbor {_PEER} (?:vpn vrf {_VRF} )?{_STATE}", protocol="bgp"),
    Form(
        r"%BGP-\d-NOTIFICATION",
        rf"\w+ \w+ neighbor {_PEER} (?:\((?:VRF {_VRF} )?AS [\d.]+\) )?\d+/\d+",  # also EOS's
        "down",
        "notification",
    ),
)

_IOS_XR = (
    Form(r"%PKT_INFRA-(?:LINK|LINEPROTO)-\d-(?:UPDOWN|CHANGED)", _PORT_CHANGE),
    Form(
        r"%ROUTING-OSPF(?:v3)?-\d-ADJCHG",
        rf"{_ANY}Nbr {_NEIGHBOR} on {_PORT} (?:in area \S+ )?from {_WAS} to {_STATE}",
    ),
    Form(r"%ROUTING-ISIS-\d-ADJCHANGE", rf"{_ANY}to {_NEIGHBOR} \({_PORT}\) \(L[\w-]+\) {_STATE}"),
    Form(
        r"%ROUTING-BGP-\d-ADJCHANGE(?:_DETAIL)?",
        rf"neighbor {_PEER} {_STATE}(?:(?={_ANY}\(VRF: (?P<vrf>[^\s;)]{{1,255}}))|)",
        protocol="bgp",
    ),
    Form(r"%(?:L2-)?BFD-\d-SESSION_STATE_DOWN", _BFD_SESSION, "down", "bfd"),  # also NX-OS's
    Form(r"%(?:L2-)?BFD-\d-SESSION_STATE_UP", _BFD_SESSION, "up", "bfd"),
)

_NX_OS = (
    # It is the port that was shut, or its port-channel or parent; CFG_CHANGE comes first.
    Form(r"%ETHPORT-\d-IF_DOWN_\w{0,40}(?:ADMIN_DOWN|CFG_CHANGE)", rf"Interface {_PORT}", "shut"),
    Form(
        r"%ETHPORT-\d-IF_DOWN_\w{1,60}",
        rf"Interface {_PORT}(?P<admin>{_ANY} is down ?\([\w ]{{0,40}}[Aa]dmin\w* down\)$)?",
        "down",
    ),
    Form(r"%ETHPORT-\d-IF_UP", rf"Interface {_PORT}", "up"),
    Form(r"%ETH_PORT_CHANNEL-\d-PORT_INDIVIDUAL_DOWN", rf"individual port {_PORT}", "down"),
    Form(
        r"%OSPF(?:V3)?-\d-(?:ADJCHANGE|NBRSTATE)",
        rf"{_ANY}Nbr {_NEIGHBOR} on {_PORT} (?:went )?(?:from {_WAS} to )?{_STATE}",
    ),
    Form(r"%ISIS-\d-ADJCHANGE", rf"{_ANY}adj L\S+ {_NEIGHBOR} over {_PORT} - {_STATE}"),
    Form(
        r"%BGP-\d-ADJCHANGE",
        rf"bgp-\S* +\[\d+\] +\({_VRF}\) neighbor {_PEER}(?: via {_PORT})? {_STATE}",
        protocol="bgp",
    ),
)

_EOS_OSPF = rf"NGB {_NEIGHBOR}, interface {_ADDRESS} "
_EOS = (
    # The port's description stands in brackets, and may say anything.
    Form(
        r"%LINEPROTO-\d-UPDOWN",
        rf"Line protocol on Interface {_PORT} \(.{{0,300}}\), {_CHANGED_TO}",
    ),
    Form(r"%OSPF-\d-OSPF_ADJACENCY_TEARDOWN", _EOS_OSPF, "down"),
    Form(r"%OSPF-\d-OSPF_ADJACENCY_ESTABLISHED", _EOS_OSPF, "up"),
    Form(r"%ISIS-\d-ISIS_ADJCHG", rf"{_ANY}SystemID {_NEIGHBOR} on {_PORT} to {_STATE}"),
    Form(
        r"%BGP-\d-ADJCHANGE",
        rf"peer {_PEER} \((?:VRF {_VRF} )?AS [\d.]+\) old state {_WAS} "
        rf"(?=event \S+ new state {_STATE})",
        protocol="bgp",
    ),
    Form(
        r"%BFD-\d-STATE_CHANGE",
        rf"peer (?:\(vrf:{_VRF}, ip:)?{_PEER}(?:, intf:{_PORT})?{_ANY} "
        rf"changed state from {_WAS} to {_STATE}",
        protocol="bfd",
    ),
)


def _values(*wanted: str) -> str:
    """Junos's structured data, in any order. With `brief`, no sentence follows it."""
    return r"\[junos@" + "".join(rf"(?=[^]]{{0,1000}} {value})" for value in wanted)


_SKIP_VALUES = r"(?:\[junos@[^]]{0,1000}\] )?"
_PORT_VALUE = f'interface-name="{_PORT}'
_STATE_VALUES = f'old-state="{_WAS}', f'new-state="{_STATE}'
_JUNOS_LINK = (
    rf"{_SKIP_VALUES}ifIndex \d+, ifAdminStatus (?:(?P<admin>down)|\w+)\S+ ifOperStatus \S+ "
    rf"ifName {_PORT}",
    _values(_PORT_VALUE, 'admin-status="(?P<admin>down)?'),
)
_JUNOS_LACP = rf"{_SKIP_VALUES}{_PORT}: Interface marked down", _values(_PORT_VALUE)
_JUNOS_OSPF = (
    rf"{_SKIP_VALUES}OSPF neighbor {_NEIGHBOR} \((?:realm \S+ )?{_PORT}[^)]{{0,100}}\) "
    rf"state changed from {_WAS} to {_STATE}",
    _values(f'neighbor-address="{_NEIGHBOR}', _PORT_VALUE, *_STATE_VALUES),
)
_JUNOS_ISIS = (
    rf"{_SKIP_VALUES}IS-IS \w+ L\S+ adjacency to {_NEIGHBOR} on {_PORT}",
    _values(rf'neighbor[\w-]*="{_NEIGHBOR}', _PORT_VALUE),
    _values(_PORT_VALUE),
)
_JUNOS_BGP = (
    rf"{_SKIP_VALUES}BGP peer {_PEER} \([^)]{{0,40}}\) changed state from {_WAS} to {_STATE}"
    rf"(?:(?={_ANY}\(instance {_VRF})|)",
    _values(f'peer-name="{_PEER}', *_STATE_VALUES) + rf'(?:(?={_ANY} instance[\w-]*="{_VRF})|)',
)
_JUNOS_BFD = (
    rf"{_SKIP_VALUES}local discriminator: \d+, new state: \w+, interface: {_PORT}, "
    rf"peer addr: {_PEER}",
    _values(rf'[\w-]*interface[\w-]*="{_PORT}', rf'[\w-]*peer[\w-]*="{_PEER}'),
)
_JUNOS = (
    *(Form("SNMP_TRAP_LINK_DOWN", text, "down") for text in _JUNOS_LINK),
    *(Form("SNMP_TRAP_LINK_UP", text, "up") for text in _JUNOS_LINK),
    *(Form("LACP_INTF_DOWN", text, "down") for text in _JUNOS_LACP),
    # NBRUP is logged at each step on the way to Full, so the state decides.
    *(Form("RPD_OSPF_NBR(?:DOWN|UP)", text) for text in _JUNOS_OSPF),
    *(Form("RPD_ISIS_ADJDOWN", text, "down") for text in _JUNOS_ISIS),
    *(Form("RPD_ISIS_ADJUP", text, "up") for text in _JUNOS_ISIS),
    *(Form("RPD_BGP_NEIGHBOR_STATE_CHANGED", text, protocol="bgp") for text in _JUNOS_BGP),
    *(Form("BFDD_TRAP_SHOP_STATE_DOWN", text, "down", "bfd") for text in _JUNOS_BFD),
    *(Form("BFDD_TRAP_SHOP_STATE_UP", text, "up", "bfd") for text in _JUNOS_BFD),
    Form("BFDD_STATE_UP_TO_DOWN", rf"{_SKIP_VALUES}BFD Session {_PEER} ", "down", "bfd"),
    Form("NOTIFICATION", rf"(?:sent to|received from) {_PEER} \(", "down", "notification"),
)

_FRR_OSPF = rf"Nbr {_NEIGHBOR}(?:, NbrIP \S+ )?(?:\([^)]{{0,100}}\))?(?: on (?:[\d.]+%)?|%){_PORT}"
_FRR_SESSION = rf"(?:\([^)]{{0,255}}\))? (?:in vrf {_VRF} )?{_STATE}"
_FRR = (
    Form("AdjChg", rf"{_FRR_OSPF}:{_ADDRESS}: {_WAS} -> {_STATE}"),
    Form("AdjChg", rf"{_FRR_OSPF}: {_WAS} -> {_STATE}"),
    Form("%ADJCHANGE", rf"Adjacency to {_NEIGHBOR} \({_PORT}\) {_ANY}from {_WAS} to {_STATE}"),
    Form("%ADJCHANGE", rf"neighbor \*?{_PEER}{_FRR_SESSION}", protocol="bgp"),
    # An unnumbered peer goes by its port.
    Form(
        "%ADJCHANGE",
        rf"neighbor {_PORT}(?:(?=\((?!Unknown\)){_NEIGHBOR})|){_FRR_SESSION}",
        protocol="bgp",
    ),
    Form(
        r"%NOTIFICATION(?:\(Hard Reset\))?",
        rf"\w+ \w+ neighbor \*?(?:{_PEER}|{_PORT})(?:\([^)]{{0,255}}\))? \d+/\d+",
        "down",
        "notification",
    ),
    Form(
        "state-change",
        rf"\[mhop:no peer:{_PEER}(?: local:\S+)?(?: vrf:(?P<vrf>[^\s\]]{{1,255}}))?"
        rf"(?: ifname:{_PORT})?\] {_WAS} -> {_STATE}",
        protocol="bfd",
    ),
)

_SONIC = (  # whose routing is FRR's
    Form("updatePortOperStatus", rf"Port {_PORT} oper state set from \w+ to {_STATE}"),
    Form("setHostIntfsOperStatus", rf"Set operation status {_STATE} to host interface {_PORT}"),
    Form("do(?:Port)?Task", rf"(?:Set port|Configure) {_PORT} admin status to down", "shut"),
)

FORMS = (*_IOS, *_IOS_XR, *_NX_OS, *_EOS, *_JUNOS, *_FRR, *_SONIC)
