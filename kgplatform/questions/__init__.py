"""Questions in plain language: what they name, and what answers them."""
