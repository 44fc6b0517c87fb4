"""Everything outside this process: Ollama, embeddings, Telegram, YouTube, the web, schedulers."""
