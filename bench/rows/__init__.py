"""The measurements. The docstring of each is its method, and goes into the docs beside its figures."""
