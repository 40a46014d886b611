"""One attempt: the loop, and the guard that every action passes."""
