"""The routes by which an incident is worked: planned work, notes, history and reports."""
