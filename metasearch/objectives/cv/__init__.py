"""Cross-validated scores."""
