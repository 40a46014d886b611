"""The one scheduler, what it asks of an executor, and the executor that is this process."""
