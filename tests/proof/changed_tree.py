"""Lays out a tree that has changed, as `touched` and `has_tests` are given it."""

from oceancode.proof.suite import touched


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def lay_out(root, start, changes):
    """A change to None deletes the file."""
    now = {path: content for path, content in (start | changes).items() if content is not None}
    for path, content in now.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(as_bytes(content))
    return root, {path: as_bytes(start.get(path)) for path in changes}, list(now)


def touched_by(root, start, changes, command="pytest"):
    return {each.path: each for each in touched(*lay_out(root, start, changes), command)}


def kinds_of(root, start, changes, command="pytest"):
    return {path: each.kind for path, each in touched_by(root, start, changes, command).items()}
