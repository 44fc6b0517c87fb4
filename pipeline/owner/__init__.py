"""What the owner sees each day, and the gestures that settle it."""
