"""Pretrained sentence encoders (BERT, MPNet, XLM-R), in the layout of sentence-transformers."""
