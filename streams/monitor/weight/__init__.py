"""Screening, trend, fit and pattern."""
