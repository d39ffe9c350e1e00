"""From YAML as people type it to a validated sweep or trial."""
