"""From scores to an action, under a community's rules."""
