"""What travels between agents and the daemon: topics, messages and files of results."""
