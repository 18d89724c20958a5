"""The API's answers, as plain data made from a snapshot."""
