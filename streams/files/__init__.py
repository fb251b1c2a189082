"""Readers of tables and exports."""
