"""Several daemons on one network, of which one leads."""
