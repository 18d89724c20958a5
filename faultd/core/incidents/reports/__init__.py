"""The post-mortem of an incident, and availability over a period."""
