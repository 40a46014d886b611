"""Correcting an agent: in practice before a run, and after a participant's trial."""
