"""What the owner is told on Telegram, and what the owner sends back."""
