"""Imported once by the process that commands are forked from."""

from streams.warm_up import warm_up

warm_up()
