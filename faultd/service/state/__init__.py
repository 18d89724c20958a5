"""What outlives the process: the state file, and the task that saves to it."""
