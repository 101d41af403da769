"""The names in a pipeline's folder."""

MODEL = "model"
SERVING = "serving"
ARTIFACTS = "artifacts"
METADATA = "metadata.sqlite"  # among the artifacts
LOG = "pipeline.log"
