"""Contouring the left ventricle in apical echo: models, self-training, motion and measurements."""
