"""Where each node goes on the map. The same network always gets the same places."""
