"""The vault's files: layout, settings, notes, the ledger, and the one module that writes."""
