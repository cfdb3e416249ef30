"""The results as one HTML page that needs nothing else."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from filterd.evaluation import charts, tables
from filterd.evaluation.dataset import Dataset
from filterd.evaluation.folds import Plan
from filterd.evaluation.names import BASELINE
from filterd.evaluation.trial import Trial


def render_report(title: str, data: Dataset, plan: Plan, results: Sequence[Trial], fp_cost: float) -> str:
    """The histogram and the mistakes are those of the best model."""
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # By the validation rows where there are any, as the command's own choice is.
    best = min(
        (result for result in results if result.model != BASELINE or len(results) == 1),
        key=lambda result: ((result.validation or result.overall).cost, result.overall.auc_loss or 0),
    )
    return templates.get_template("report.html").render(
        title=title,
        data=data,
        plan=plan,
        results=results,
        best=best,
        fp_cost=fp_cost,
        tables=tables,
        charts=charts,
        curves=[(result, charts.roc_points(data, result)) for result in results if result.model != BASELINE],
        histogram=charts.histogram(data, best),
    )
