"""A server inside this process, which answers TF Serving's REST API from the same SavedModels."""
