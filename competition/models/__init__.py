"""Encoders, heads, and the one trainer that they share."""
