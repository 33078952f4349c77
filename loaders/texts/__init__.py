"""Files of texts to learn from, one format a module."""
