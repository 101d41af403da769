"""The names in a pipeline's folder."""

MODEL = "model"
SERVING = "serving"
HISTORY = "history"
ARTIFACTS = "artifacts"
METADATA = "metadata.sqlite"  # among the artifacts
LOG = "pipeline.log"

# In the Trainer's artifact. The first name is TFX's.
SAVED_MODEL_FOLDER = "Format-Serving"
MODEL_FOLDER = "Format-Ssvae"
