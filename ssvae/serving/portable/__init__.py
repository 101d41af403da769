"""A folder that predicts without TensorFlow. `predict.py` and `runtime/` are copied into it."""
