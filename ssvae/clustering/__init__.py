"""Groups of texts on one subject, found with no label."""
