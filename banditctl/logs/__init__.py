"""Read the log of a running experiment into each arm's successes, failures and pending pulls."""
