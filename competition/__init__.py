"""Models of humour in news headlines."""
