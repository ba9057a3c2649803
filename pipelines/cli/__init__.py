"""The funnier command."""
