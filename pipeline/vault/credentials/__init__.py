"""How `masking` recognises a credential: by its shape, or by the label in front of it."""
