"""The daemon as a process, through Mosquitto."""
