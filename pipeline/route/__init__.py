"""The second stage: notes go from the Inbox to their folder, or to review."""
