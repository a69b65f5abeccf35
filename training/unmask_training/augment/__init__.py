"""Changes to training rows that keep their labels."""
