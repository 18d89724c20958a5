"""Cisco NX-OS."""

from faultd.inputs.syslog.vendors.form import ANY, NEIGHBOR, PORT, STATE, WAS, Form

_OSPF = rf"{ANY}Nbr {NEIGHBOR} on {PORT} (?:went )?(?:from {WAS} to )?{STATE}"

FORMS = (
    Form(r"%ETHPORT-\d-IF_DOWN_ADMIN_DOWN", rf"Interface {PORT}", "shut"),
    Form(r"%ETHPORT-\d-IF_DOWN_\w{1,60}", rf"Interface {PORT}", "down"),
    Form(r"%ETHPORT-\d-IF_UP", rf"Interface {PORT}", "up"),
    Form(r"%ETH_PORT_CHANNEL-\d-PORT_INDIVIDUAL_DOWN", rf"individual port {PORT}", "down"),
    Form(r"%OSPF(?:V3)?-\d-(?:ADJCHANGE|NBRSTATE)", _OSPF),
    Form(r"%ISIS-\d-ADJCHANGE", rf"{ANY}adj L\S+ {NEIGHBOR} over {PORT} - {STATE}"),
)
