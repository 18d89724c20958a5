"""What to ask the agents for next, within the budget."""
