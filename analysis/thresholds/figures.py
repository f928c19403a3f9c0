"""Figures of thresholds, motif maps and observers."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from hazardlab.analysis.figures import COLOURS, new_figure
from hazardlab.analysis.thresholds import evidence, tokens
from hazardlab.analysis.thresholds.observers import ObserverComparison
from hazardlab.protocols.scenario import EvidenceScenario

THRESHOLD = "Threshold (log-odds)"


def evidence_figure(scenario: EvidenceScenario, policy: evidence.EvidencePolicy) -> Figure:
    figure, (above, below) = new_figure(2, 1, panel=(6.4, 2.4))
    time, never = policy.time, np.isinf(policy.threshold)
    finite = np.concatenate([end[np.isfinite(end)] for end in (policy.threshold, policy.upper_threshold)])
    top = 1.25 * max(finite.max(initial=0), 0.8)
    lower, upper = policy.threshold.clip(max=top), policy.upper_threshold.clip(max=top)
    above.fill_between(time, lower, upper, step="mid", alpha=0.2, linewidth=0, label="commit")
    if never.any():
        above.fill_between(time, 0, top * never, step="mid", color="0.9", linewidth=0, label="never commit")
    for end in (policy.threshold, policy.upper_threshold):
        above.plot(time, np.where(np.isinf(end), np.nan, end), color=COLOURS[0], clip_on=False)
    above.set(xlim=(0, time[-1]), ylim=(0, top), ylabel=THRESHOLD)
    above.set_title(_title(policy.reward_rate, policy.motif, evidence.MOTIFS), fontsize=10)
    above.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    for name, schedule, style in (("reward", scenario.reward, "-"), ("quality", scenario.quality, "--")):
        values = evidence.values_at(scenario, schedule, np.arange(len(time)))
        below.step(time, values, style, where="post", label=name)
    below.set(xlim=(0, time[-1]), ylim=(0, None), xlabel="Time (s)", ylabel="Schedule")
    below.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure


def tokens_figure(policy: tokens.TokensPolicy) -> Figure:
    figure, (by_lead, by_belief) = new_figure(1, 2, panel=(4.2, 3.4))
    seen, right = np.tril_indices(len(tokens.JUMPS))
    lead = 2 * right - seen
    waits = np.abs(lead) <= policy.max_waiting_lead[seen]
    for ax, height in ((by_lead, lead), (by_belief, tokens.P_RIGHT[seen, right])):
        for label, states, face in (("wait", waits, "none"), ("commit", ~waits, COLOURS[0])):
            shown = states & (lead >= 0)
            ax.scatter(seen[shown], height[shown], 22, facecolors=face, edgecolors=COLOURS[0], label=label)
        ax.set(xlabel="Jumps seen", xticks=range(0, len(tokens.JUMPS), 3))
    by_belief.plot(tokens.JUMPS, 1 / (1 + np.exp(-policy.threshold)), color=COLOURS[1], label="threshold")
    by_lead.set(ylabel="Lead (tokens)", yticks=by_lead.get_xticks())
    by_belief.set(ylabel="Chance that the leader wins")
    figure.legend(*by_belief.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(_title(policy.reward_rate, policy.motif, tokens.MOTIFS), fontsize=10)
    return figure


def inferred_reward_figure(policies: pd.DataFrame, flips: pd.DataFrame) -> Figure:
    figure, (by_belief, *around) = new_figure(1, 3)
    for quality, policy in policies.groupby("reward_quality"):
        by_belief.plot(
            policy["expected_reward"], policy["threshold"], label=f"{quality:g}".replace("inf", "∞")
        )
    by_belief.set(xlabel="Expected reward", ylabel=THRESHOLD)
    by_belief.legend(title="Reward quality", frameon=False, fontsize=8, title_fontsize=8)
    for ax, flip in zip(around, ("rise", "fall"), strict=True):
        for _, course in flips[flips["flip"] == flip].groupby("reward_quality"):
            ax.plot(course["time"], course["threshold"])
        ax.set(xlabel=f"Time from a {flip} in reward (s)", ylabel="Mean threshold")
        ax.sharey(by_belief)
    return figure


def map_figure(table: pd.DataFrame, names: dict[str, str], xlabel: str, ylabel: str) -> Figure:
    """`table` has the horizontal and vertical axes as its first two columns."""
    figure, (by_motif, by_rate) = new_figure(1, 2, panel=(4.2, 4.2))
    x, y = table.columns[:2]
    order = {motif: index for index, motif in enumerate(names)}
    motifs = table.assign(motif=table["motif"].map(order)).pivot(index=y, columns=x, values="motif")
    palette = ListedColormap(COLOURS[: len(names)])
    _mesh(by_motif, motifs, cmap=palette, vmin=-0.5, vmax=len(names) - 0.5)
    _mesh(by_rate, table.pivot(index=y, columns=x, values="reward_rate"))
    figure.colorbar(by_rate.collections[0], label="Reward rate (per s)")
    for ax in (by_motif, by_rate):
        ax.set(xlabel=xlabel, ylabel=ylabel)
    present = set(table["motif"])
    keys = [Patch(color=COLOURS[order[m]], label=f"{m}: {names[m]}") for m in names if m in present]
    figure.legend(handles=keys, loc="outside lower center", ncols=2, frameon=False)
    return figure


def observers_figure(comparison: ObserverComparison) -> Figure:
    rates, times = comparison.reward_rates, comparison.response_times
    levels = np.unique(rates["noise_level"])
    shown = np.unique(levels[[0, min(1, len(levels) - 1), len(levels) // 2]])
    figure, (by_noise, *histograms) = new_figure(1, 1 + len(shown), panel=(3, 2.8))
    for name, group in rates.groupby("observer", sort=False):
        level, mean, sd = group["noise_level"], group["reward_rate"], group["reward_rate_sd"]
        by_noise.plot(level, mean, marker=".", label=name)
        by_noise.fill_between(level, mean - sd, mean + sd, alpha=0.2)
    by_noise.set(xlabel="Noise level", ylabel="Reward rate (mean ± SD)")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    for ax, level in zip(histograms, shown, strict=True):
        for _, group in times[times["noise_level"] == level].groupby("observer", sort=False):
            ax.step(group["time"], group["probability"], where="mid")
        ax.set(xlabel="Response time (s)", ylabel="Share of trials", title=f"Noise level {level:g}")
    return figure


def _mesh(ax: Axes, grid: pd.DataFrame, **style: object) -> None:
    ax.pcolormesh(grid.columns, grid.index, grid.to_numpy(), rasterized=True, **style)  # type: ignore[arg-type]


def _title(reward_rate: float, motif: str | None, names: dict[str, str]) -> str:
    return f"Reward rate {reward_rate:.4f} per s" + (f". Motif {motif}: {names[motif]}" if motif else "")
