"""The program that lives inside a Linux sandbox, and starts its commands.

It runs with the standard library alone. `main` takes requests on its stdin, under the same limits
as the commands. `supervisor` is a thread outside those limits, to which the kernel puts each system
call that a mount or Landlock cannot judge.
"""
