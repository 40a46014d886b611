"""The protocol of vla-eval's model servers."""
