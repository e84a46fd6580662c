"""The flows, the cluster and the command line."""
