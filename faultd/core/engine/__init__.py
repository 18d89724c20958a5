"""The loop over time, without clock or I/O: results in, requests and events out."""
