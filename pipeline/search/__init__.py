"""Search by words and by meaning, and how alike texts are."""
