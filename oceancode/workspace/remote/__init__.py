"""A copy whose commands run on another machine, or in a container: the far side.

The copy still has a folder here, which a `Mirror` keeps in step with the one there. So the rules,
snapshots and the way back work as for any copy, and a dropped line loses no finished work.

The far side needs nothing but Python. It is sent our own code for commands and the sandbox, and so
holds a command to the same rights. `boot` and the modules in `far` run there.
"""
