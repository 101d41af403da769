"""Whether traffic is still like what a model learnt, judged without labels."""
