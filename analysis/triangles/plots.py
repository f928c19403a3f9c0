"""Figures of how participants differ."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hazardlab.analysis.figures import (
    COLOURS,
    GREY,
    MARKERS,
    NEUTRAL,
    add_legend,
    draw_dots,
    new_figure,
    new_panels,
    plain,
    set_participants,
    set_title,
    sideways,
    spread,
)
from hazardlab.analysis.report.comparison import draw_wins
from hazardlab.analysis.report.estimates import parameter_panels, scale_both_axes
from hazardlab.analysis.report.groups import draw_groups
from hazardlab.analysis.report.support import rho_range
from hazardlab.analysis.results import Results
from hazardlab.analysis.summaries.splits import cells
from hazardlab.analysis.triangles.curve_plots import adaptivity_groups, panel_title
from hazardlab.analysis.triangles.individuals import measured_units
from hazardlab.analysis.triangles.models import Descriptive
from hazardlab.analysis.triangles.relations import draw_pair
from hazardlab.analysis.triangles.trade_offs import measure
from hazardlab.analysis.words import capitalised, correlation, people

SHADES = ("0.6", "0.35", "0.0", COLOURS[3])  # for adaptivity; colours stand for the user's groups


def subjective_hazard_figure(table: pd.DataFrame, results: Results) -> Figure:
    design = cells(table, results)
    panels = design if len(design) > 1 else adaptivity_groups(table, results)
    figure, axes = new_panels(len(panels), across=4, panel=(2.9, 3))
    fits, measured = results.of("descriptive"), set(measured_units(results, "adaptivity"))
    for ax, (name, rows) in zip(axes, panels, strict=True):
        ax.plot([0, 1], [0, 1], color="0.4", linestyle=":", linewidth=1, label="Subjective equals true")
        faint = min(0.9, 3 / rows["participant"].nunique() ** 0.7)
        for unit, own in rows.groupby(list(results.per)):
            if (key := tuple(map(str, unit))) in measured:
                rates = np.linspace(own["hazard"].min(), own["hazard"].max(), 30)
                curve = Descriptive.subjective_hazard(rates, fits[key].values)
                (line,) = ax.plot(rates, curve, color="0.5", alpha=faint, linewidth=1, zorder=1)
                set_participants(line, key[:1])
                ax.plot([], [], color="0.5", linewidth=1, label="One descriptive fit")
        rows = rows.sort_values(["hazard", "blockwise"])
        draw_dots(
            ax,
            rows["hazard"] + spread(len(rows), 0.015),
            rows["blockwise"],
            "0.1",
            label="One block",
            participants=rows["participant"],
        )
        ax.set(xlabel="True hazard rate", xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
        set_title(ax, panel_title(name, rows))
        if ax.get_subplotspec().is_first_col():
            ax.set_ylabel("Subjective hazard rate")
    add_legend(figure)
    return figure


def trade_off_figure(table: pd.DataFrame, results: Results) -> Figure | None:
    tests = table[table["p"].notna() & table["first"].isin(["adaptivity", "prior_precision"])].to_dict(
        "records"
    )
    if not tests:
        return None
    figure, axes = new_panels(len(tests), panel=(3.2, 3.4))
    for ax, test in zip(axes, tests, strict=True):
        values = pd.DataFrame({"x": measure(results, test["first"]), "y": measure(results, test["second"])})
        dots = values.dropna().rename_axis("participant").reset_index()
        about = {name: test[name] for name in ("first", "second", "rho", "rho_disjoint")}
        draw_pair(ax, dots.assign(**about), results)
    add_legend(figure)
    return figure


def predicted_accuracy_figure(table: pd.DataFrame, results: Results) -> Figure | None:
    """By the user's groups and conditions or, without any, by the paper's groups of adaptivity."""
    by_rate = table.dropna(subset="hazard")
    if by_rate.empty:
        return None
    design = cells(by_rate, results)
    groups, colours = (design, COLOURS) if len(design) > 1 else (adaptivity_groups(by_rate, results), SHADES)
    figure, (ax,) = new_panels(1, panel=(4.6, 3))
    set_title(ax, people(table["participant"].nunique()))
    for number, (name, rows) in enumerate(groups):
        percentages = rows.groupby(["participant", "hazard"])["accuracy"].mean().mul(100).unstack()
        style = {"color": colours[number], "transform": sideways(ax, number, len(groups)), "linewidth": 1}
        low, median, high = percentages.quantile([0.25, 0.5, 0.75]).to_numpy()
        label = plain(f"{capitalised(name)} (n = {len(percentages)})", 60) if name else None
        ax.vlines(percentages.columns, low, high, **style)
        ax.plot(percentages.columns, median, marker=MARKERS[number], markersize=4, label=label, **style)
        ax.update_datalim([(0, low.min()), (1, high.max())])
    ax.autoscale_view()
    ax.set(xlabel="True hazard rate", ylabel="Predicted accuracy (%)", xlim=(0, 1))
    add_legend(figure)
    return figure


def complexity_figure(table: pd.DataFrame, results: Results) -> Figure | None:
    if len(table) < 2:
        return None
    groups = {
        capitalised(cell or "all participants"): rows.groupby("participant")["complexity"].mean()
        for cell, rows in cells(table, results)
    }
    figure, (ax,) = new_figure(panel=(2.2 + 1.1 * len(groups), 3))
    ax.axhline(0, color=GREY, linewidth=1, zorder=0)
    draw_groups(ax, groups)
    ax.set_ylabel("Complexity (bits)")
    return figure


def control_figure(table: pd.DataFrame, results: Results) -> Figure | None:
    table = table.dropna(subset="bic_gain_over_control").sort_values("bic_gain_over_control")
    if len(table) < 2:
        return None
    figure, (ax,) = new_figure(panel=(5.2, 3.2))
    has_others = table["bic_gain_over_others"].notna().all()
    heights = table["bic_gain_over_others"] if has_others else pd.Series(range(len(table)), table.index)
    for is_best, colour, marker, label in (
        (True, 0, "o", "Sampling is clearly best"),
        (False, 1, "s", "No clear advantage"),
    ):
        rows = table[table["credited"] == is_best]
        if len(rows):
            style = {"marker": marker, "label": f"{label} (n = {len(rows)})"}
            draw_dots(
                ax,
                rows["bic_gain_over_control"],
                heights[rows.index],
                COLOURS[colour],
                rows["participant"],
                **style,
            )
    ax.axvline(0, color=GREY, linewidth=1, zorder=0)
    ax.set_xlabel("BIC of noisy-fixed minus that of sampling")
    if has_others:
        ax.axhline(0, color=GREY, linewidth=1, zorder=0)
        ax.set_ylabel("Lowest BIC of the other models\nminus that of sampling")
    else:
        ax.set(ylabel="Participants, in rising order", yticks=[])
    add_legend(figure)
    return figure


def bank_sizes_figure(table: pd.DataFrame, results: Results) -> Figure:
    figure, (differences, wins) = new_figure(1, 2, panel=(4.2, 2.2))
    places = np.arange(len(table))
    differences.axvline(0, color=GREY, linewidth=1, zorder=0)
    differences.hlines(places, table["lower_quartile"], table["upper_quartile"], NEUTRAL)
    differences.plot(table["median_bic_difference"], places, "o", color=NEUTRAL)
    differences.set_xlabel("BIC minus that with 20 samples\n(lower is better)")
    draw_wins(wins, table, table["n"].iloc[0])
    for ax in (differences, wins):
        ax.set_yticks(places, [f"{name.partition('-')[2] or 20} samples" for name in table["model"]])
        ax.set_ylim(len(places) - 0.5, -0.5)
    add_legend(figure)
    return figure


def agreement_figure(table: pd.DataFrame, results: Results) -> Figure:
    first, second = table.columns[3:5]
    figure, panels = parameter_panels(table, results, height=2.8)
    for ax, parameter, rows in panels:
        both = rows[[first, second]].to_numpy()
        ax.plot([both.min(), both.max()], [both.min(), both.max()], color=GREY, linewidth=1, zorder=0)
        draw_dots(ax, rows[first], rows[second], participants=rows["participant"])
        scale_both_axes(ax, both, parameter)
        rho = rows["rho"].iloc[0]
        set_title(ax, f"{ax.get_title()}\n{'' if np.isnan(rho) else correlation(rho) + ', '}n = {len(rows)}")
        if interval := rho_range(rho, len(rows)):
            set_title(ax, f"{ax.get_title()}\n({interval})")
    figure.supxlabel(f"Estimate from the {first.replace('_', ' ')}", fontsize=10)
    figure.supylabel(f"From the {second.replace('_', ' ')}", fontsize=10)
    return figure
