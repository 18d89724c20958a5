"""The output of tracing tools, and what it shows of routers and links."""
