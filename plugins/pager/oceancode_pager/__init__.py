"""This plugin is Ocean Code's full-screen terminal interface."""

from oceancode import FrontEndSpec, SettingsSpec, hookimpl


@hookimpl
def oceancode_front_ends() -> list[FrontEndSpec]:
    return [FrontEndSpec("pager", f"{__name__}.front_end:Pager")]


@hookimpl
def oceancode_settings() -> list[SettingsSpec]:
    return [SettingsSpec("pager", f"{__name__}.settings:PagerSettings", needs_trust=False)]
