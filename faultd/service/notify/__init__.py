"""Messages to webhooks, chat and mail: what is said, to whom, and that it arrives once."""
