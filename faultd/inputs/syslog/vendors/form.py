"""How a vendor's table describes one message."""

from typing import NamedTuple

# The names are those of a report's keys. The lengths bound the time that any line can take.
PORT = r"(?P<port>[^\s,()\"]{1,255})"
NEIGHBOR = r"(?P<neighbor>[^\s,()%\"]{1,255})"
ADDRESS = r"(?P<address>[0-9]{1,3}(?:\.[0-9]{1,3}){3})"
STATE = r"(?P<state>\w{1,20})"
WAS = r"(?P<was>\w{1,20})"
ADMIN = r"(?P<admin>[Aa]dministratively )?"
ANY = r".{0,300}?"


class Form(NamedTuple):
    tag: str  # a pattern for the message's name, with which it starts
    text: str  # a pattern for what follows the tag and its colon
    state: str | None = None  # where the tag alone gives it
