from oceancode import DockRendererSpec, hookimpl

OCEANCODE_API = 2


@hookimpl
def oceancode_dock_renderers() -> list[DockRendererSpec]:
    return [DockRendererSpec("agent", f"{__name__}.renderer:Burn")]
