"""The SQLite cache, and search over it."""
