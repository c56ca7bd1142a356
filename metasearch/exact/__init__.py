"""Proofs: enumeration, and branch and bound."""
