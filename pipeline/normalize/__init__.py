"""The first stage: drops become notes in the Inbox."""
