"""The third stage: new notes are read against STATE.md and become proposals."""
