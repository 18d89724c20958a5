"""OSPF and IS-IS databases, and the one model of a network that both give."""
