"""Episodes and rewards, and their Gymnasium adapters."""
