"""Examples and settings in, a model out: behind the commands, Python and the pipeline."""
