"""From rows of token ids to embeddings and cosines: one interface, with ONNX Runtime and torch behind it."""
