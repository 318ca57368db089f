"""A strict stand-in for SambaFlow: a process compiles or runs, and only one graph."""

__version__ = "1.14.0+double"
