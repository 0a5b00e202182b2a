"""Neighbours, edge weights, propagation, and choosing rows."""
