"""The methods and formats. Nothing here knows of Prefect or Dask."""
