"""Users' files and Python objects to examples, and rows back to files."""
