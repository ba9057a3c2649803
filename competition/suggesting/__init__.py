"""Edits that make a headline funny: proposed by a masked language model, and picked by a scorer."""
