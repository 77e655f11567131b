"""Each module runs one peer in a process of its own, and prints JSON. Imports are never timed."""
