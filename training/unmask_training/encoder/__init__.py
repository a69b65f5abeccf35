"""The encoder that is trained, loaded from a pretrained model."""
