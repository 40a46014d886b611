"""Clients of policy servers, a file per wire protocol, and the presets that configure them."""
