"""Things that score subsets."""
