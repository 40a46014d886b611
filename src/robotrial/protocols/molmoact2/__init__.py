"""The protocol of MolmoAct2's server."""
