"""The model folder: its manifest, its checks, and how it is written."""
