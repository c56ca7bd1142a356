"""Columns in memory, and their encoding as numbers."""
