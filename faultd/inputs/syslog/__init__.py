"""Routers' log messages as devices' reports: `faultd syslog`."""
