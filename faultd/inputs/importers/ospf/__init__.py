"""An OSPFv2 database, as routers print it, to routers and links."""
