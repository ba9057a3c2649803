"""Optuna studies of the settings of a recipe."""
