"""This package talks to models: it has messages, the provider contract, HTTP and prices."""
