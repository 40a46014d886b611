"""Results from elsewhere: each source is read into a table, settled into rollouts, and stored."""
