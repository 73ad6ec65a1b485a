"""Paper 1's tables and its figure 5, from the cells that are finished, beside the published values."""

import dataclasses
from pathlib import Path

from harrec.reporting import charts
from harrec.reporting.tables import Table, percent, published, write_tables
from harrec.scoring.metrics import paired_p_value
from harrec.scoring.results import FUSIONS, Scores

Cells = dict[tuple[str, float], Scores]  # By start ("pretrained" or "scratch") and alpha.

NUMBERS = {"ucf101": (1, 3, 6), "hmdb51": (2, 4, 7)}  # The paper's tables of alpha, of fusion and of other methods.


def write_all(folder: Path, cells: Cells) -> None:
    first = next(iter(cells.values()))
    name = first.dataset.name
    paper = {(r["start"], float(r["alpha"]), r["fusion"]): r for r in published("paper1_results", name)}
    figures = {(*cell, kind): each.summarize(each.fused[kind]) for cell, each in cells.items() for kind in FUSIONS}

    def row(start: str, alpha: float, kind: str) -> list[str]:
        ours, theirs = figures[start, alpha, kind], paper.get((start, alpha, kind), {})
        weights = "/".join(f"{w:.2f}" for w in cells[start, alpha].weights.values()) if kind == "weighted" else "1/1"
        mine = [weights, percent(ours.top1), percent(ours.top3)]
        return [start, f"{alpha:g}", *mine, *(theirs.get(key, "") for key in ("weights", "top1", "top3"))]

    def both(cell: tuple[str, float]) -> list[str]:
        ours = " / ".join(percent(figures[*cell, kind].top1) for kind in FUSIONS)
        theirs = " / ".join(paper[*cell, kind]["top1"] for kind in FUSIONS if (*cell, kind) in paper)
        streams = (percent(cells[cell].summarize(each).top1) for each in cells[cell].streams.values())
        return [cell[0], f"{cell[1]:g}", *streams, ours, theirs]

    header = (
        "start",
        "alpha",
        "weights RGB/flow",
        "top-1",
        "top-3",
        "paper's weights",
        "paper's top-1",
        "paper's top-3",
    )
    names = [f"table{number}" for number in NUMBERS[name]] if name in NUMBERS else ["alpha", "fusion", "comparison"]
    baselines = [row(start, alpha, "average") for start, alpha in cells if not alpha]
    others = [[r["method"], r["top1"], "paper 1"] for r in published("paper1_comparison", name)]
    if headline := figures.get(("pretrained", 0.1, "weighted")):
        others.append(["harrec, alpha 0.1, weighted", percent(headline.top1), "this run"])
    both_header = ("start", "alpha", "RGB", "flow", "averaged / weighted", "paper's averaged / weighted")
    tables = [
        Table(names[0], "Alpha, with averaged fusion", header, [row(*cell, "average") for cell in cells]),
        Table(names[1], "Weighted fusion", header, baselines + [row(*cell, "weighted") for cell in cells]),
        Table("table5", "Ablation, top-1", both_header, [both(cell) for cell in cells]),
        Table(names[2], "Other methods", ("method", "top-1", "source"), others),
        _claims(cells),
    ]
    tables = [dataclasses.replace(table, caveats=first.protocol.caveats) for table in tables if table.rows]
    write_tables(folder, f"Paper 1 on {name} ({first.protocol.name})", tables)
    accuracies = {stream: [100 * each.weights[stream] for each in cells.values()] for stream in first.streams}
    labels = [f"{start}, alpha {alpha:g}" for start, alpha in cells]
    charts.bars(accuracies, labels, "validation top-1, %", "Each stream's validation accuracy", folder / "figure5.png")


def _claims(cells: Cells) -> Table:
    """The paper's two claims: enhancement beats none, and weighted fusion beats averaged."""
    rows = []
    for (start, alpha), each in cells.items():
        pairs = {"weighted over averaged": (each.fused["weighted"], each.fused["average"])}
        if alpha and (start, 0.0) in cells:
            pairs["alpha over none"] = (each.fused["average"], cells[start, 0.0].fused["average"])
        for claim, (new, old) in pairs.items():
            gain = each.summarize(new).top1 - each.summarize(old).top1
            p_value = paired_p_value(each.hits(new), each.hits(old), each.dataset.groups[each.clips])
            rows.append([claim, start, f"{alpha:g}", percent(gain), f"{p_value:.3f}"])
    title = "Claimed gains, with a two-sided paired permutation test over groups"
    return Table("claims", title, ("claim", "start", "alpha", "gain, points", "p"), sorted(rows))
