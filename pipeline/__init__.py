"""The TFX graph, its runner and the `ssvae-pipeline` command."""
