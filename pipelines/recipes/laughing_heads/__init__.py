"""Laughing Heads: its models, its attention analysis, and its tables."""
