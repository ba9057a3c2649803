"""Shipped recipes, studies and search spaces."""
