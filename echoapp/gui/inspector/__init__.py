"""The researcher's window onto a model: one frame's hypotheses, the loop's confidences, and contour sets."""
