"""The daemon round the monitor: settings, MQTT, HTTP, state and systemd."""
