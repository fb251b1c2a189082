"""How many people a batch should have. A worker has 400 MB for its libraries and three batches."""

from streams.monitor.states import States

MOST_PEOPLE, USUAL_BYTES = 2048, 6_000_000
# Long histories may take more, so that a batch's fixed cost is still shared among many.
ENOUGH_PEOPLE, MOST_BYTES = 512, 12_000_000


def after(states: States) -> int | None:
    """The size for the next batch, if its states are as large as these. None if these are empty."""
    if not (size := int(states.headers["stored_size"].sum())):
        return None
    each = size / len(states)
    return min(max(int(USUAL_BYTES / each), ENOUGH_PEOPLE), MOST_PEOPLE, int(MOST_BYTES / each) + 1)
