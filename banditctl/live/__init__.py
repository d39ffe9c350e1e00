"""Steering a running experiment with the policies that sweeps play."""
