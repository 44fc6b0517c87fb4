"""How `masking` recognises a credential: by its shape, by its place, or by the label in front of it."""
