"""The protocol of OpenVLA's and OpenVLA-OFT's servers."""
