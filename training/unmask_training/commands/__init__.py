"""What `unmask train`, `teach`, `evaluate` and `tune` do."""
