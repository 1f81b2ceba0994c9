"""What a user would run instead. Each module has `variants(work)`, and its own process."""
