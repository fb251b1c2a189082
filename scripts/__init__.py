"""Tools for working on Weighpoint; not part of the wheel."""
