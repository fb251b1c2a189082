"""Bad data and a passing fault are different things: one is reported, the other retried."""


class WeighpointError(Exception):
    """Its message tells the user what is wrong and how to mend it."""


class Unreadable(WeighpointError):
    """A whole file cannot be read, or could be read in more than one way."""


class Unavailable(WeighpointError):
    """The store or the broker cannot answer now. The same call may succeed later."""


class Rewound(Unavailable):
    """The store has lost something that the caller relied on. Start the step again."""

    def __init__(self) -> None:
        super().__init__("The store has lost data since it was last read.")
