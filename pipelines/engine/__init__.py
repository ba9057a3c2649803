"""Jobs, their store, and what runs them. It knows nothing of humour."""
