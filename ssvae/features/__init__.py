"""Text to numbers: the tokeniser, n-grams, word vectors and pretrained encoders."""
