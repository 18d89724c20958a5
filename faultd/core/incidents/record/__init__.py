"""What is kept with an incident for those who work on it, and write it up afterwards."""
