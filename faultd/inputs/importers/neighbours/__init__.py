"""What each device says of its neighbours, in LLDP, CDP and BGP."""
