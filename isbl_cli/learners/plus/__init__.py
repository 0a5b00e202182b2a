"""ISBL+: its memory, experts, pool and student."""
