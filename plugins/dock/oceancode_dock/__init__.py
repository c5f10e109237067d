"""Draws the rows of Ocean Code's dock."""

from oceancode import DockRendererSpec, hookimpl


@hookimpl
def oceancode_dock_renderers() -> list[DockRendererSpec]:
    # This plugin claims only `*`, so that another plugin is free to take any named kind.
    return [DockRendererSpec("*", f"{__name__}.rows:RowRenderer")]
