"""Compiled code: arrays in, numbers out."""
