"""The Python API. The command line is a thin front on it, and the window runs the same code.

>>> from echoapp.api import echo
>>> model = echo.train("traced/")
>>> echo.segment("loop.dcm", model=model).figures.ef_percent

Bad input raises `echoapp.errors.InputError`, with a message that names the file and the cause.
"""
