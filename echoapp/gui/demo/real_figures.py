"""The only numbers in the demo that are not computed as it runs. The manual gives the method of each."""

REAL_FIGURES = (
    ("1.8 mm", "Echo contours from a reader's, after 10 traced frames"),
    ("3.2", "points of EF from a reader's, on echo loops"),
    ("1.6 mm", "MR surfaces from a reader's, with no tracing at all"),
)
"""Two to four, each with what it means, on patients whom the model has not seen."""
