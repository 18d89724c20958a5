"""The daemon round the engine: settings, MQTT, HTTP, state and systemd."""
