"""Cisco IOS and IOS XE."""

from faultd.inputs.syslog.vendors.form import ADMIN, ANY, NEIGHBOR, PORT, STATE, WAS, Form

PORT_CHANGE = rf"(?:Line protocol on )?Interface {PORT}, changed state to {ADMIN}{STATE}"

FORMS = (
    # A chassis puts the card's name before the severity, as in %LINK-SP-3-UPDOWN.
    Form(r"%(?:LINK|LINEPROTO)(?:-\w{1,12}){0,2}-\d-(?:UPDOWN|CHANGED)", PORT_CHANGE),
    Form(r"%OSPF(?:v3)?-\d-ADJCHG", rf"{ANY}Nbr {NEIGHBOR} on {PORT} from {WAS} to {STATE}"),
    Form(r"%CLNS-\d-ADJCHANGE", rf"{ANY}Adjacency to {NEIGHBOR} \({PORT}\) {STATE}"),
)
