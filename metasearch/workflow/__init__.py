"""From a table and its options to an objective, a search and honest estimates."""
