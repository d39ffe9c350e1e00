"""Thin commands with lazy imports. The only user of typer and rich."""
