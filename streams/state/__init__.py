"""What follows from the log: states, in Redis or its stand-in. They can be thrown away."""
