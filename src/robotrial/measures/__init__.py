"""What is measured of a trial, a folder or a file each."""
