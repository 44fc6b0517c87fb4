"""A reader for each agent's history. They never write, and none of the formats is a stable interface."""
