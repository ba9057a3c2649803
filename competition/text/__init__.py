"""Text cleaning and auxiliary sentences."""
