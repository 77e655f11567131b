"""Freshet and its peers, side by side. Start at main.py."""
