"""What was measured, on which path, and when: the evidence that counts now."""
