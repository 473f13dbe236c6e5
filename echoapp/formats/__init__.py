"""Files in and out, one module a format. Slow libraries are imported only when their format is met."""
