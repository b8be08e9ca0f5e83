"""The page of `explain`."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from dojo_bridge.evaluation.watchers import SMALLEST_CHANGE, camera_view, write_gif
from dojo_bridge.explanation.dependence import REPLAYED_STEPS, PartUse, SensorUse
from dojo_bridge.explanation.explain import Explanation
from dojo_bridge.explanation.findings import number, percent
from dojo_bridge.explanation.habits import Habits, action_names
from dojo_bridge.explanation.parts import GRID
from dojo_bridge.explanation.timelines import ENDINGS, Timeline
from dojo_bridge.model_check.fit import shape_text
from dojo_bridge.report.charts import FAINT, INK, colours, embedded, new_axes, picture, plain
from dojo_bridge.report.page import (
    Bars,
    Gallery,
    Note,
    Notes,
    Part,
    Picture,
    Row,
    Section,
    Table,
    render_page,
)
from dojo_sims.game import GameSpec, Sensor

MOST_LANES = 12  # actions in a timeline
_MOST_OPEN_ROWS = 40  # a longer table starts closed
_VERDICTS = {
    "used": "",
    "ignored": "ignored",
    "rare": "changed too seldom to tell",
    "constant": "never changed",
}


def explanation_page(explanation: Explanation) -> str:
    options = explanation.evaluation.options
    others = {name: Path(model).name for name, model in options.others.items()}  # a page holds no paths
    notes = [Note(remark.heading, remark.advice) for remark in explanation.findings]
    summary = [explanation.summary, *options.model_copy(update={"others": others}).notes]
    sections = [
        Section("Findings", [*summary, Notes(notes) if notes else "Nothing stands out."]),
        Section("What it does", [*_action_parts(explanation.actions), _endings_table(explanation)]),
        Section("Episodes", list(_episode_parts(explanation.timelines, explanation.example.spec))),
        Section("What it looks at", list(_sense_parts(explanation))),
        Section("What it costs", _cost_parts(explanation)),
    ]
    return render_page(explanation.model.name, sections)


def _action_parts(habits: Habits) -> Iterator[Part]:
    yield (
        f"It made {habits.decisions:,} decisions, and changed an action in {habits.change_share:.0%}. "
        "Actions are numbered as in OnActionReceived."
        + f" A continuous action has changed if it moved by more than {SMALLEST_CHANGE}."
        * bool(habits.continuous)
    )
    if habits.continuous:
        rows = [
            Row(
                [
                    each.name,
                    Bars(np.divide(each.histogram, max(each.histogram)).tolist()),
                    f"{round(each.mean, 2) + 0:.2f}",
                    *map(percent, (each.saturation, each.change_share)),
                    f"{each.mean_change:.2f}",
                ]
            )
            for each in habits.continuous
        ]
        yield Table(
            ["Action", "From -1 to 1", "Mean", "At its limit", "Changes", "Mean change"], rows, brief=True
        )
    if habits.branches:
        rows = []
        for branch in habits.branches:
            rows.append(Row([branch.name, "", "", "", percent(branch.change_share)]))
            for choice, (share, allowed) in enumerate(zip(branch.shares, branch.allowed, strict=True)):
                masked = percent(1 - allowed) if allowed < 1 else ""
                rows.append(Row([f"choice {choice}", percent(share), Bars([share]), masked, ""], minor=True))
        folded = "The choices of each branch" if len(rows) > _MOST_OPEN_ROWS else None
        yield Table(
            ["Action", "Share", "", "Masked" * any(row.cells[3] for row in rows), "Changes"],
            rows,
            folded,
            brief=True,
        )


def _endings_table(explanation: Explanation) -> Table:
    rows = [
        Row(
            [
                ENDINGS[each.ending],
                percent(each.share),
                Bars([each.share]),
                number(each.mean_reward),
                f"{each.mean_length:,.0f}",
            ]
        )
        for each in explanation.endings
    ]
    return Table(["Episodes that", "Share", "", "Mean reward", "Decisions"], rows, brief=True)


def _episode_parts(timelines: dict[str, Timeline], spec: GameSpec) -> Iterator[Part]:
    yield "The top line is the reward so far. Each action has a lane, from -1 or its first choice upwards."
    if len(action_names(spec)) > MOST_LANES:
        yield f"Only the first {MOST_LANES} actions are drawn. --json has them all."
    yield Gallery([_timeline_chart(name, each, spec) for name, each in timelines.items()])
    if films := [_film(name, each) for name, each in timelines.items() if each.film.items]:
        yield Gallery(films)


def _timeline_chart(name: str, timeline: Timeline, spec: GameSpec) -> Picture:
    names = [name.replace(" action", "") for name in action_names(spec)[:MOST_LANES]]
    heights = [1.1, 0.42 * len(names)]
    figure = Figure((4.2, 0.6 + sum(heights)), layout="constrained")
    top, lanes = figure.subplots(2, sharex=True, height_ratios=heights)
    top.step(timeline.steps, timeline.rewards, where="post", color=INK, clip_on=False)
    spans = [(-1, 1)] * spec.continuous_size + [(0, max(size - 1, 1)) for size in spec.branches]
    for lane, colour in enumerate(colours(len(names))):
        values = np.interp(timeline.actions[:, lane], spans[lane], (-0.38, 0.38)) - lane
        lanes.axhspan(-lane - 0.38, -lane + 0.38, color=FAINT, alpha=0.4, linewidth=0)
        lanes.step(timeline.steps, [*values, values[-1]], where="post", color=colour, linewidth=1)
    plain(top)
    plain(lanes)
    top.locator_params(axis="y", nbins=4)
    lanes.set(xlim=(0, timeline.length), xlabel="decisions", yticks=-np.arange(len(names)), yticklabels=names)
    lanes.grid(False, axis="y")
    lanes.xaxis.get_major_locator().set_params(integer=True, nbins=5)
    note = (
        f"It {ENDINGS[timeline.ending]} after {timeline.length:,} decisions.{_every(timeline.points.stride)}"
    )
    return picture(top, f"The {name} episode earned {number(timeline.reward)}", note)


def _film(name: str, timeline: Timeline) -> Picture:
    write_gif(timeline.film.items, content := io.BytesIO())
    caption = f"The {name} episode"
    return Picture(caption, embedded(content.getvalue(), "image/gif"), _every(timeline.film.stride))


def _every(stride: int) -> str:
    return f" One decision in {stride} is shown." if stride > 1 else ""


def _sense_parts(explanation: Explanation) -> Iterator[Part]:
    senses, example = explanation.senses, explanation.example
    yield (
        f"In {senses.decisions:,} of its decisions, each input in turn was swapped for that of another. "
        "Dependence is how far that moved the actions: 100% is as far as swapping all inputs at once. "
        "The figures do not add up to 100%."
    )
    rows = [Row([f"{each.name} ({shape_text(each.shape)})", *_use_cells(each)]) for each in senses.sensors]
    if senses.memory is not None:
        yield f"The model has a memory, so its episodes were replayed, for up to {REPLAYED_STEPS} decisions."
        rows.append(Row(["its memory", percent(senses.memory), Bars([senses.memory]), ""]))
    yield Table(["Sensor", "Dependence", "", ""], rows, brief=True)
    seen = zip(example.spec.sensors, senses.sensors, example.observations, strict=True)
    if maps := [_map(sensor, use, observation) for sensor, use, observation in seen if sensor.visual]:
        yield Gallery(maps)
    for sensor in senses.sensors:
        rows = [
            Row([part.name, *_use_cells(part), f"{part.low:.3g} to {part.high:.3g}" * (part.kind == "value")])
            for part in sensor.parts
            if part.kind != "region"
        ]
        header = [sensor.name, "Dependence", "", "", "Range" * any(row.cells[-1] for row in rows)]
        if rows:
            yield Table(header, rows, sensor.name if len(rows) > _MOST_OPEN_ROWS else None, brief=True)
    if any(part.name == "ray 0" for sensor in senses.sensors for part in sensor.parts):
        yield (
            "Tags are numbered as in Detectable Tags. In Unity's usual order, ray 0 points ahead and the "
            "others go right and left in turn. --project reads their names from your project."
        )


def _use_cells(use: SensorUse | PartUse) -> Sequence[str | Bars]:
    return percent(use.dependence), Bars([use.dependence]), _VERDICTS[use.verdict]


def _map(sensor: Sensor, use: SensorUse, observation: np.ndarray) -> Picture:
    _, height, width = sensor.shape
    regions = [part.dependence for part in use.parts if part.kind == "region"]
    grid = np.reshape(regions, (min(height, GRID), min(width, GRID)))
    axes = new_axes(3.4, float(np.clip(3.4 * height / width, 1, 5)))
    axes.imshow(camera_view(sensor, observation).mean(axis=2), cmap="gray", extent=(0, width, height, 0))
    opacity = 0.8 * grid / (grid.max() or 1)
    axes.imshow(np.ones_like(grid), cmap="autumn", alpha=opacity, extent=(0, width, height, 0))
    axes.set_axis_off()
    note = f"Over all tested decisions, drawn on one of them. The reddest region has {percent(grid.max())}."
    return picture(axes, f"Where it looks in {sensor.name}", note, "png")


def _cost_parts(explanation: Explanation) -> list[Part]:
    cost = explanation.cost
    rows = [
        Row([str(agents), f"{count:,}", f"{cost.microseconds[agents]:,.0f}"])
        for agents, count in cost.multiplications.items()
    ]
    return [
        f"The file has {cost.file_bytes / 1000:,.0f} kB. The times are those of ONNX Runtime on one core of "
        "this computer, for one decision of every agent. Unity's engine has its own speed, so use them to "
        "compare models.",
        Table(["Agents", "Multiplications", "Microseconds"], rows),
    ]
