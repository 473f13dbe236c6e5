"""A simulated beating heart with known contours and volumes, and renderers that image it."""
