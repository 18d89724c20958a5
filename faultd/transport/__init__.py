"""The MQTT link, and the embedded broker."""
