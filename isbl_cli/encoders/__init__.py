"""Cells in, features out."""
