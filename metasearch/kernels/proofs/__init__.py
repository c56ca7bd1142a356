"""The inner loops of branch and bound."""
