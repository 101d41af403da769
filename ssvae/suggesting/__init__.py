"""What to label next, which labels to look at again, and which texts fit no class."""
