"""Pretrained sentence encoders of the BERT family, in the layout of sentence-transformers."""
