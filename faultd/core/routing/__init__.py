"""Which way each probe goes now: the inventory, corrected by traces and by dead links."""
