"""Random untidy networks, random events, and a judge of what faultd says of them."""
