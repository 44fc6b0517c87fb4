"""Text, with no file or vault in sight: Markdown, front matter, links, dates, words and credentials."""
