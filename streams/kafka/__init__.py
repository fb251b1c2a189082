"""The Faust worker, and the kafka-python clients around it."""
