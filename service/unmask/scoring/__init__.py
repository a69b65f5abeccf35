"""From cosines to calibrated scores."""
