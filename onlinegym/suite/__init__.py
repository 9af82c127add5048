"""The standard suite."""
