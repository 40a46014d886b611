"""An example plug-in for robotrial."""
