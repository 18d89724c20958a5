"""What routers and other tools say, turned into topologies and reports."""
