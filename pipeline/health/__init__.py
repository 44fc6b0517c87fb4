"""Whether the flow, the set-up and the vault's content are sound."""
