from oceancode import CheckSpec, hookimpl

OCEANCODE_API = 2
OPTIONS = {
    "type": "object",
    "properties": {"lines": {"type": "integer", "minimum": 1}},
    "additionalProperties": False,
}


@hookimpl
def oceancode_checks() -> list[CheckSpec]:
    summary = "the change is small enough to review"
    return [CheckSpec("diff-size", f"{__name__}.check:DiffSize", summary=summary, options=OPTIONS)]
