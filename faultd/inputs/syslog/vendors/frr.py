"""FRR's ospfd, ospf6d and isisd, given `log-adjacency-changes`."""

from faultd.inputs.syslog.vendors.form import ADDRESS, ANY, NEIGHBOR, PORT, STATE, WAS, Form

_NEIGHBOR = rf"Nbr {NEIGHBOR}(?:, NbrIP \S+ )?(?:\([^)]{{0,100}}\))? on "
_CHANGE = rf": {WAS} -> {STATE}"

FORMS = (
    Form("AdjChg", rf"{_NEIGHBOR}{PORT}:{ADDRESS}{_CHANGE}"),
    Form("AdjChg", rf"{_NEIGHBOR}{PORT}{_CHANGE}"),
    Form("AdjChg", rf"Nbr {NEIGHBOR}%{PORT}{_CHANGE}"),
    Form("%ADJCHANGE", rf"Adjacency to {NEIGHBOR} \({PORT}\) {ANY}changed from {WAS} to {STATE}"),
)
