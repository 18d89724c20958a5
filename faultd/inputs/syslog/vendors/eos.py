"""Arista EOS."""

from faultd.inputs.syslog.vendors.form import ADDRESS, ADMIN, ANY, NEIGHBOR, PORT, STATE, Form

_OSPF = rf"NGB {NEIGHBOR}, interface {ADDRESS} "

FORMS = (
    # The port's description stands in brackets, and may say anything.
    Form(
        r"%LINEPROTO-\d-UPDOWN",
        rf"Line protocol on Interface {PORT} \(.{{0,300}}\), changed state to {ADMIN}{STATE}",
    ),
    Form(r"%OSPF-\d-OSPF_ADJACENCY_TEARDOWN", _OSPF, "down"),
    Form(r"%OSPF-\d-OSPF_ADJACENCY_ESTABLISHED", _OSPF, "up"),
    Form(r"%ISIS-\d-ISIS_ADJCHG", rf"{ANY}SystemID {NEIGHBOR} on {PORT} to {STATE}"),
)
