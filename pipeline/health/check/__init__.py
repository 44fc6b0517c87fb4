"""What `check` looks for in the content of a vault. Nothing here writes."""
