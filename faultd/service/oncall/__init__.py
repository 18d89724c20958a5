"""What an on-call engineer works with: planned work, notes, and the record of each incident."""
