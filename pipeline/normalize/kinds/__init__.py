"""One module for each kind of drop. Each turns bytes into a draft of a note and touches no file."""
