"""`stereoroto evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from stereoroto.core.base.errors import InputError


def evaluate(
    truth: Annotated[Path, typer.Argument(help="A clip folder with the truth.")],
    result: Annotated[str, typer.Argument(help="A store of the same footage, or a clip folder.")],
    *,
    plot: Annotated[
        Path | None, typer.Option(help="Draw precision against recall here: .png, .svg or .pdf.", metavar="FILE")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Score a result against the truth: detection, poses, mattes, order and identity."""
    from stereoroto.core.evaluate.opening import open_pair
    from stereoroto.core.evaluate.score import MEANINGS, score

    scored = score(*open_pair(truth, result))
    figures = {name: round(scored.figures[name], 4) for name in MEANINGS if name in scored.figures}
    if not figures:
        raise InputError(f"{truth} and {result} have no kind of label in common.")
    if plot:
        from stereoroto.core.evaluate.plot import plot_curves

        plot_curves({"result": scored.curve}, plot.expanduser())
    lines = (f"{name:<16}{value:>7.4g}  {MEANINGS[name]}" for name, value in figures.items())
    print(json.dumps(figures) if as_json else "\n".join(lines))
