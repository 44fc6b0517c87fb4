"""Connecting agents to the vault: what each one needs, and edits that leave the rest of its settings alone."""
