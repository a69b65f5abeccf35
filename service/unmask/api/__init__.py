"""HTTP: one module for each wire format, and the server that runs them."""
