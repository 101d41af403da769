"""What TF Serving needs: signatures, warm-up requests, and the command that starts it."""
