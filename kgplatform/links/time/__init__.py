"""What link prediction adds for facts that hold for a time."""
