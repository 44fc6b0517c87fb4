"""vaultpipe: one Markdown vault for a person and their AI agents, kept in order unattended."""
