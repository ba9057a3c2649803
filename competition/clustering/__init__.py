"""Clusters of replacement words."""
