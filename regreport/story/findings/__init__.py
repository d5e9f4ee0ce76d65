"""The words and figures of the checks and the repairs. An `Analysis` carries them, so they come before it."""
