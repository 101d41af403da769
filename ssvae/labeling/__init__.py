"""The labelling page: its labels on disk, what it shows next, its model and its server."""
