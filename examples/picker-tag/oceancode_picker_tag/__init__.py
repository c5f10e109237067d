from oceancode import PickerSpec, hookimpl

OCEANCODE_API = 2


@hookimpl
def oceancode_pickers() -> list[PickerSpec]:
    return [PickerSpec("tag", f"{__name__}.picker:Tag")]
