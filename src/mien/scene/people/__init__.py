"""People: who is where in the foreground, their body parts and their movement."""
