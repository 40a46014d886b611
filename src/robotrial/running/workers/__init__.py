"""The executors whose workers are other processes, on this machine or on a Dask cluster."""
