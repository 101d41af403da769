"""The features of the `tf.Example`s that pass between the stages."""

TEXT = "text"
LABEL = "label"  # one name, or any number of them in multi-label data
LABELED = "labeled"  # 0 or 1; it tells an unlabelled row from one with no topics
GROUP = "group"  # optional; empty for a row in no group
POSITION = "position"  # optional; it rises from row to row, since Beam keeps no order
LENGTH = "length"  # the name of a band of lengths, for the Evaluator to slice by
CLEAN_TEXT = "clean_text"  # Transform adds it, and its
TOKEN_IDS = "token_ids"
VECTOR = "vector"  # the Encoder stage adds it to some rows
ENCODED_FILES = "encoded"  # how the names of those rows' files start
# HeldOutRows adds these two. Many new labels that contradict the earlier ones would outvote them on
# every slice but the cohort.
ANSWERS = "answers"  # JSON: the model's out-of-fold classes, and the served model's; or nulls
COHORT = "cohort"  # "earlier" if the served model learnt from the row, and else "other"
