"""Precision against recall, as a picture."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

from stereoroto.core.base.errors import InputError
from stereoroto.core.base.files import whole_file
from stereoroto.core.evaluate.detection import Curve


def plot_curves(curves: Mapping[str, Curve], path: Path) -> None:
    """Draw named curves of precision against recall into a PNG, SVG or PDF file."""
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"The plot {path} must end in .png, .svg or .pdf.")
    if not all(curve.people for curve in curves.values()):
        raise InputError("There is no curve to plot, as the truth or the result has no boxes or labels.")
    figure = Figure(figsize=(5.5, 4), dpi=130, layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        recall, precision = curve.points()
        label = f"{name}: AP {curve.average_precision:.3f}"
        axes.step([0, *recall], [*precision[:1], *precision] or [0], where="pre", label=label)
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left")
    try:
        with whole_file(path) as partial:
            figure.savefig(partial)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
