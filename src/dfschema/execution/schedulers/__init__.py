"""The two ways to run the tasks of a staged plan: on local threads, or on a Dask cluster."""
