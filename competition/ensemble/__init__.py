"""Ways to combine the predictions of several models."""
