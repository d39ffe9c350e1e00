"""The operating characteristics of a trial design."""
