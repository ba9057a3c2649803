"""Recipes: from settings and data to jobs, and from finished jobs to a run's folder."""
