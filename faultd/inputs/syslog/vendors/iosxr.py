"""Cisco IOS XR."""

from faultd.inputs.syslog.vendors.form import ANY, NEIGHBOR, PORT, STATE, WAS, Form
from faultd.inputs.syslog.vendors.ios import PORT_CHANGE

FORMS = (
    Form(r"%PKT_INFRA-(?:LINK|LINEPROTO)-\d-(?:UPDOWN|CHANGED)", PORT_CHANGE),
    Form(
        r"%ROUTING-OSPF(?:v3)?-\d-ADJCHG",
        rf"{ANY}Nbr {NEIGHBOR} on {PORT} (?:in area \S+ )?from {WAS} to {STATE}",
    ),
    Form(r"%ROUTING-ISIS-\d-ADJCHANGE", rf"{ANY}to {NEIGHBOR} \({PORT}\) \(L[\w-]+\) {STATE}"),
)
