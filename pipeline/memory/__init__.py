"""What agents share: facts, handoffs and the arrival brief."""
