"""Raw text in, answers out."""
