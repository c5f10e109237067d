"""The command `oceancode completion`. What Tab then offers comes from `completers`."""

import click
from click.shell_completion import get_completion_class


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
def completion(shell: str) -> None:
    """Print the completion script for a shell.

    \b
    bash, in ~/.bashrc:  eval "$(oceancode completion bash)"
    zsh, in ~/.zshrc:    eval "$(oceancode completion zsh)"    (after compinit)
    fish, once:
      oceancode completion fish > ~/.config/fish/completions/oceancode.fish
    """
    script = get_completion_class(shell)
    assert script
    # The script depends only on the program's name, so any command serves as the first argument.
    source = script(completion, {}, "oceancode", "_OCEANCODE_COMPLETE").source()
    # click's script for fish would cut each description at its first comma.
    click.echo(source.replace('string split ","', 'string split --max 1 ","'))
