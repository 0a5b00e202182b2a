"""report.html: one page that needs no other file."""

from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from isbl_cli.files import write_text
from isbl_cli.reporting.findings import sum_up
from isbl_cli.reporting.report import Report
from isbl_cli.results import REFERENCE


def write_page(folder: Path, reports: list[Report]) -> Path:
    """Each experiment gets a section, in which a user's run stands beside the reference run."""
    experiments: dict[str, dict[str, Report]] = {}
    for report in sorted(reports, key=_order):
        whose = "Reference" if report.results.folder.resolve().parent.name == REFERENCE else "Your run"
        experiments.setdefault(report.results.name, {})[whose] = report
    groups: dict[str, dict[str, dict[str, Report]]] = {}
    for name, runs in experiments.items():
        groups.setdefault(_group(next(iter(runs.values()))), {})[name] = runs
    judged: dict[tuple[str, str], list[Report]] = {}
    for runs in experiments.values():
        for whose, report in runs.items():
            if report.verdicts:
                judged.setdefault((_group(report), whose), []).append(report)
    findings = {key: sum_up(own) for key, own in judged.items()}

    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["embed"] = lambda path: (
        "data:image/png;base64," + b64encode(path.read_bytes()).decode()
    )
    path = folder / "report.html"
    write_text(
        path,
        environment.get_template("page.html").render(
            groups=groups, experiments=experiments, findings=findings
        ),
    )
    return path


def _group(report: Report) -> str:
    paper = report.results.config["paper"]
    return paper["title"] if paper else "Other experiments"


def _order(report: Report) -> tuple[int, str, str]:
    """Reproductions first, then the project's own methods, then the rest."""
    paper = report.results.config["paper"]
    return (2 if not paper else 0 if paper["reproduction"] else 1), _group(report), report.results.name
