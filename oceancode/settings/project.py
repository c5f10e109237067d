"""The project in which Ocean Code was started, with its settings."""

from dataclasses import field
from pathlib import Path

from oceancode import paths
from oceancode.records import record
from oceancode.settings.schema import Settings, SubagentSettings
from oceancode.settings.sections import Sections


@record
class Project:
    root: Path
    """The top folder of the repository, or the working folder if there is no repository."""
    cwd: Path
    settings: Settings = field(default_factory=Settings)
    """The keys of `oceancode.json` as attributes, with flags and variables applied."""
    sections: Sections = field(default_factory=Sections)
    """The plugins' validated sections. `sections[key]` gives the defaults if no file sets it."""
    trusted: bool = False
    """Whether the user has trusted the project's settings and mode files, as they now are."""
    _subagent_ceiling: SubagentSettings = field(default_factory=SubagentSettings)
    """An untrusted project's limits on sub-agents, which count only where they are lower."""
    _named_at: dict[str, str] = field(default_factory=dict)
    """The file and key that name each model and mode, for the error if one proves unknown."""

    @property
    def config_dir(self) -> Path:
        """The user's own folder of settings."""
        return paths.config_dir()

    @property
    def data_dir(self) -> Path:
        """The folder in which this project's sessions and snapshots are kept."""
        return paths.project_data_dir(self.root)
