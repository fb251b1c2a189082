"""Starter models and their cards. They are trained on simulated people."""
