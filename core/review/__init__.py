"""The review page: a folder that a browser opens with no server, or the same files served as they are wanted."""
