"""Draws the study's results. A line is the mean over seeds, and the band around it runs from the least to the most."""

from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

Results = dict[str, Any]

COLOURS = {"plain": "#d55e00", "dropout": "#0072b2"}
LABELS = {"plain": "Plain", "dropout": "Dropout"}
GREY = "#777777"
STYLE: Any = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.titlesize": 11,
    "figure.constrained_layout.use": True,
    "legend.frameon": False,
}


def draw_all(results: Results, filters: dict[str, np.ndarray], folder: Path) -> None:
    with matplotlib.rc_context(STYLE):
        figures = {
            "overfitting": overfitting(results["overfitting"]),
            "architectures": architectures(results["architectures"]),
            "keep-rate": keep_rate(results["keep_rate"]),
            "sparsity": sparsity(results["autoencoder"]),
            "filters": filter_sheets(filters),
            "averaging": averaging(results["averaging"]),
            "remedies": remedies(results["remedies"]),
            "data-size": data_size(results["data_size"]),
        }
        for name, figure in figures.items():
            figure.savefig(folder / f"dropout-{name}.png", dpi=100)


def chart(title: str, xlabel: str, ylabel: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(7.5, 3.8))
    return figure, figure.add_subplot(title=title, xlabel=xlabel, ylabel=ylabel)


def curve(axes: Axes, x: np.ndarray | None, errors: Results, colour: str, label: str, style: str = "-") -> None:
    by_seed = errors["by_seed"]
    x = np.arange(1, len(by_seed) + 1) if x is None else x.ravel()
    axes.fill_between(x, by_seed.min(axis=1), by_seed.max(axis=1), color=colour, alpha=0.18, linewidth=0)
    axes.plot(x, errors["mean"], style, color=colour, label=label, markersize=4)


def overfitting(results: Results) -> Figure:
    figure, axes = chart("Error during training", "Epoch", "Error (%)")
    for part, style in ("test", "-"), ("train", "--"):
        for kind, colour in COLOURS.items():
            curve(axes, None, results[kind][part], colour, f"{LABELS[kind]}, {part}", style)
    highest = max(results[kind]["test"]["by_seed"][-1].max() for kind in COLOURS)
    axes.set_ylim(-0.2, 1.5 * highest + 1)
    axes.legend(ncols=2, loc="upper right")
    return figure


def architectures(results: Results) -> Figure:
    figure, axes = chart("Networks of other shapes", "Hidden layers × units (dots are seeds)", "Test error (%)")
    shapes = [f"{depth:.0f} × {width:.0f}" for depth, width in np.hstack([results["depth"], results["width"]])]
    for shift, (kind, colour) in zip((-0.2, 0.2), COLOURS.items(), strict=True):
        places = np.arange(len(shapes)) + shift
        bars = axes.bar(places, results[kind]["mean"].ravel(), 0.38, color=colour, label=LABELS[kind])
        axes.bar_label(bars, fmt="%.1f", label_type="center", color="white")
        axes.plot(places, results[kind]["by_seed"], "k.", markersize=4)
    axes.set_xticks(range(len(shapes)), shapes)
    axes.margins(y=0.2)
    axes.legend(ncols=2, loc="upper right")
    return figure


def keep_rate(results: Results) -> Figure:
    figure, axes = chart("The keep rate", "Chance that a hidden unit is kept (1 is no dropout)", "Error (%)")
    axes.axvspan(0.4, 0.8, color="#eeeeee")
    axes.text(0.6, 0.95, "Flat in the paper", color=GREY, ha="center", va="top", transform=axes.get_xaxis_transform())
    curve(axes, results["keep"], results["test"], COLOURS["dropout"], "Test", "o-")
    curve(axes, results["keep"], results["train"], GREY, "Train", "o--")
    # The lowest rates fail so badly that a scale which held them would flatten all the rest.
    top = 2 * np.median(results["test"]["mean"]) + 2
    for keep, error in np.hstack([results["keep"], results["test"]["mean"]]):
        text, place = (f"{error:.1f}", error) if error < 0.9 * top else (f"↑ {error:.0f}", 0.88 * top)
        axes.annotate(text, (keep, place), (0, 7), textcoords="offset points", color=COLOURS["dropout"])
    axes.set_ylim(-0.3, top)
    axes.legend(loc="upper right")
    return figure


def sparsity(results: Results) -> Figure:
    figure = Figure(figsize=(9, 3.6))
    means, activations = figure.subplots(1, 2)
    means.set(title="Each unit's mean activation", xlabel="Mean over the test images", ylabel="Units (%)")
    activations.set(title="All activations", xlabel="Activation", ylabel="Activations (%)")
    for kind, colour in COLOURS.items():
        findings = results[kind]
        for axes, bars, label in (
            (means, findings["unit_means"], f"mean {findings['mean_activation']:.2f}"),
            (activations, findings["activations"], f"{findings['percent_zero']:.0f}% are zero"),
        ):
            steps = bars["percent"].ravel(), bars["edges"].ravel()
            axes.stairs(*steps, fill=True, color=colour, alpha=0.6, label=f"{LABELS[kind]}: {label}")
            axes.legend()
    return figure


def filter_sheets(filters: dict[str, np.ndarray]) -> Figure:
    """Each filter is scaled to its own largest weight, with grey for zero. The longest come first."""
    figure = Figure(figsize=(10, 5.25))
    for axes, (kind, weights) in zip(figure.subplots(1, 2), filters.items(), strict=True):
        weights = weights[np.argsort(-np.linalg.norm(weights, axis=1))]
        tiles = (weights / np.abs(weights).max(axis=1, keepdims=True)).reshape(16, 16, 28, 28)
        framed = np.pad(tiles, [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=1)
        axes.imshow(np.hstack(np.hstack(framed)), cmap="gray", vmin=-1, vmax=1, interpolation="nearest")
        axes.set_title(LABELS[kind])
        axes.set_axis_off()
    return figure


def averaging(results: Results) -> Figure:
    figure, axes = chart("Averaging thinned networks", "Thinned networks averaged, k", "Test error (%)")
    curve(axes, None, results["averaged"], COLOURS["dropout"], "Mean of k thinned networks")
    axes.axhline(results["whole"], color="black", linestyle="--", linewidth=1, label="The whole network, once")
    axes.set_xscale("log")
    ticks = [k for k in (1, 2, 5, 10, 20, 50, 100) if k <= len(results["averaged"]["mean"])]
    axes.set_xticks(ticks, map(str, ticks))
    axes.legend()
    return figure


def remedies(results: Results) -> Figure:
    figure, axes = chart("Remedies for overfitting", "Test error (%; dots are seeds)", "")
    names, errors = results["remedy"], results["test"]
    colours = [COLOURS.get(name.split()[0], "#999999") for name in names]
    bars = axes.barh([name.capitalize() for name in names], errors["mean"].ravel(), 0.7, color=colours)
    axes.bar_label(bars, fmt="%.2f", label_type="center", color="white")
    axes.plot(errors["by_seed"], range(len(names)), "k.", markersize=4)
    axes.invert_yaxis()
    return figure


def data_size(results: Results) -> Figure:
    figure, axes = chart("More and less data", "Training images", "Test error (%)")
    for kind, colour in COLOURS.items():
        curve(axes, results["images"], results[kind], colour, LABELS[kind], "o-")
    sizes = results["images"].ravel()
    axes.set_xscale("log")
    axes.set_xticks(sizes, [f"{size:,.0f}" for size in sizes])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_ylim(bottom=0)
    axes.legend()
    return figure
