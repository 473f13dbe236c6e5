"""The demo: a story on simulated hearts, computed live by the code that users run."""
