"""The protocol of NVIDIA's GR00T server."""
