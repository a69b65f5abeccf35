"""The model folder, its back ends, prototypes and calibration."""
