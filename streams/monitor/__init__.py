"""From a history to a status, a trajectory and alerts. No I/O and no clock."""
