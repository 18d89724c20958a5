"""Linux routers in network namespaces, with real agents, a real broker and the daemon."""
