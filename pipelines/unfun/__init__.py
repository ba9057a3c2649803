"""Laughing Heads: Unfun.me models and their analysis."""
