"""The monitor as docs/rules.md tells it: one person at a time, in loops, from their raw events.

It shares only `Rules` and the profile reader with the product. Days count from 1970.
"""
