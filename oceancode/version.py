"""The version stands alone, so that no module of the core has to import the public API."""

__version__ = "0.2.0"
