"""Each agent's history and wiring, and the digests and daily notes made from them."""
