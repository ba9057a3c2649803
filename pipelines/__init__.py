"""Recipes, jobs and commands, on top of the `competition` library."""
