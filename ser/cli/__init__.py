"""The `ser` command, a file for each subcommand. They import late, so that `ser` starts at once."""

from typing import Annotated

import typer

from ser.cli import (
    cache,
    check,
    compare,
    embed,
    init,
    pack,
    predict,
    robustness,
    score,
    serve,
    study,
    update,
)
from ser.compute.startup import tune_process
from ser.errors import libraries_needed, messages_only

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(init.init)
app.command()(update.update)
app.command()(check.check)
app.command()(predict.predict)
app.command()(serve.serve)
app.command()(score.score)
app.command()(embed.embed)
app.command()(pack.pack)
app.command()(compare.compare)
app.command()(study.study)
app.command()(robustness.robustness)
app.command()(cache.cache)


@app.callback(invoke_without_command=True)
def ser(
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Speech emotion recognition that holds for speakers the model never heard."""
    if version:
        from importlib import metadata

        print(f"ser {metadata.version('ser')}")
        raise typer.Exit


def main() -> None:
    tune_process()
    with messages_only(), libraries_needed("This command"):
        app()
