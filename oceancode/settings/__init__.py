"""The settings: the keys of `oceancode.json`, how two files combine, and what waits for trust."""
