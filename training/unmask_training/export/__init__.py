"""From a trained encoder to a model folder: prototypes, calibration, thresholds and the card."""
