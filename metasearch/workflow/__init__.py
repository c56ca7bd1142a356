"""What `select`, `search` and `exhaustive` do, from the arguments as users give them."""
