"""This dialog lists a session's earlier prompts, and the branches that share its beginning."""

from oceancode import Branch, EarlierPrompt, Timeline
from oceancode_pager.drawing import figures
from oceancode_pager.drawing.lines import Piece
from oceancode_pager.screens.dialog import Chooser
from oceancode_pager.widgets.menu import Item

_MOST_NAMED = 8


class TimelinePicker(Chooser):
    """The result is an `EarlierPrompt` or a `Branch`."""

    def __init__(self, timeline: Timeline, now: float) -> None:
        prompts = [_prompt(each, now) for each in timeline["prompts"]]
        branches = [_branch(each, now) for each in timeline["branches"]]
        divider = [Item([], None)] if prompts and branches else []
        ways = ["back to before a prompt"] * bool(prompts) + ["to another branch"] * bool(branches)
        super().__init__(
            "Rewind",
            [*prompts, *divider, *branches],
            (prompts[-1] if prompts else branches[0]).value,
            explanation=f"Go {', or '.join(ways)}. Nothing changes yet.",
        )
        self.menu.scroll_to_end()


def _prompt(earlier: EarlierPrompt, now: float) -> Item:
    files = earlier["files"]
    names = ", ".join(path.rstrip("/").rpartition("/")[2] for path in files[:_MOST_NAMED])
    note = f"{figures.count(len(files), 'file')}: {names}" if files else "no file changed"
    when = figures.time_of_day(earlier["t"], now)
    return Item([(f"{when}  ", "quiet"), earlier["prompt"] or "(an image)"], earlier, note)


def _branch(branch: Branch, now: float) -> Item:
    prompts = branch["prompts"]
    kind = "A fork" if not branch["is_parent"] else "Forward again" if prompts else "The original"
    own = figures.count(len(prompts), "other prompt") if prompts else "no other prompt"
    label: list[Piece] = [(f"⑂ {kind}", "sky"), f": {prompts[-1]}" if prompts else ""]
    return Item(label, branch, f"{own} · {figures.ago(now - branch['updated'])}")
