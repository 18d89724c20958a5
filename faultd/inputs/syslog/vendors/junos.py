"""Junos, as plain text or with `structured-data`, whose values stand in brackets before it."""

from faultd.inputs.syslog.vendors.form import NEIGHBOR, PORT, STATE, WAS, Form

_VALUES = r"(?:\[junos@[^]]{0,1000}\] )?"
_LINK = rf"{_VALUES}ifIndex \d+, ifAdminStatus (?:(?P<admin>down)|\w+)\S+ ifOperStatus \S+ ifName "
_ISIS = rf"{_VALUES}IS-IS \w+ L\S+ adjacency to {NEIGHBOR} on {PORT}"

FORMS = (
    Form("SNMP_TRAP_LINK_DOWN", _LINK + PORT, "down"),
    Form("SNMP_TRAP_LINK_UP", _LINK + PORT, "up"),
    Form("LACP_INTF_DOWN", rf"{_VALUES}{PORT}: Interface marked down", "down"),
    # NBRUP is logged at each step on the way to Full, so the state decides.
    Form(
        "RPD_OSPF_NBR(?:DOWN|UP)",
        rf"{_VALUES}OSPF neighbor {NEIGHBOR} \((?:realm \S+ )?{PORT}[^)]{{0,100}}\) "
        rf"state changed from {WAS} to {STATE}",
    ),
    Form("RPD_ISIS_ADJDOWN", _ISIS, "down"),
    Form("RPD_ISIS_ADJUP", _ISIS, "up"),
)
