"""The learned router: an opinion on where a note belongs, from what lies in the project folders now."""
