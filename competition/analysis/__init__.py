"""Statistics, error analysis and attention analysis."""
