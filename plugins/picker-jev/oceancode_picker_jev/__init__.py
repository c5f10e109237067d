"""Lets TypeSafe's Jev pick the mode for Auto."""

from oceancode import PickerSpec, hookimpl

KEY_VARIABLE = "TYPESAFE_API_KEY"


@hookimpl
def oceancode_pickers() -> list[PickerSpec]:
    return [PickerSpec("jev", "oceancode_picker_jev.picker:Jev", key_variables=[KEY_VARIABLE])]
