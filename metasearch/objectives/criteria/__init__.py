"""Information criteria."""
