"""Where results may be written. A file is replaced only by another of its kind."""

import logging
from itertools import chain
from pathlib import Path

from glassnet.errors import GlassnetError
from glassnet.options import as_typed
from glassnet.serialization import model_file
from glassnet.serialization.destinations import (
    STANDARD,
    check_destination,
    check_not_in_use,
    check_report_destination,
    drafting,
    has_content,
    is_device,
    is_report,
    numbered,
)
from glassnet.serialization.model_file import MODEL, ModelFile

logger = logging.getLogger("glassnet")


def default_model_path(data: Path | None) -> Path:
    """Return the data's name with .glassnet, in the current folder."""
    if data is None or data == STANDARD:
        return Path("model.glassnet")
    name = data.resolve().name if data.is_dir() else data.name
    return Path(f"{Path(name.removesuffix('.gz')).stem}.glassnet")


def report_beside(model: Path) -> Path | None:
    """Return a name for a model's report, which replaces nothing but an earlier report."""
    if is_device(model):
        return None
    default = model.with_suffix(".html") if model.suffix == ".glassnet" else model.with_name(f"{model.name}.html")
    others = numbered(default.with_stem(f"{default.stem}-report"))  # NAME-2.html is for the model NAME-2
    return next(path for path in chain([default], others) if not path.exists() or is_report(path))


def save_model(contents: ModelFile, path: Path, report: Path | None = None, predictions: Path | None = None) -> None:
    """Write a model, and remove what told of an earlier one: the report beside it, and the files that are to follow.

    They go when the model is whole and before it takes its place, so at no moment do they stand beside the new model.
    """
    if is_device(path):
        model_file.write(contents, path)
        return
    outdated = [each for each in (report_beside(path), report) if each and is_report(each)]
    if predictions and has_content(predictions):
        outdated.append(predictions)
    with drafting(path) as draft:
        model_file.write(contents, draft)
        for each in path, *outdated:
            check_not_in_use(each)
        for each in dict.fromkeys(outdated):
            each.resolve().unlink(missing_ok=True)
            if each not in (report, predictions):
                logger.info(f"Removed {each}, the report of an earlier model.")


def check_model_path(out: Path, inputs: list[Path]) -> None:
    if out == STANDARD:
        raise GlassnetError(f"a model is a file; give {as_typed('out')} a name")
    check_destination(out, inputs)
    if out.suffix != ".glassnet" and has_content(out) and not MODEL.is_at(out):
        raise GlassnetError(f"{out} exists and is not a model; give {as_typed('out')} another name")


def check_report_path(path: Path, others: list[Path]) -> None:
    """`others` are the files that the run reads or writes."""
    _check_is_not_among(path, others, "report")
    check_report_destination(path, others, "report")


def check_predictions_path(path: Path, others: list[Path], option: str, as_json: bool = False) -> None:
    name = as_typed(option)
    check_destination(path, others, option)
    _check_is_not_among(path, others, option)
    if path.is_file() and MODEL.is_at(path):
        raise GlassnetError(f"{path} is a model; give {name} another name")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".gz", ".json", ".glassnet", ".html"):
        cure = f"end {name} in .csv, .tsv, .jsonl or .parquet"
        raise GlassnetError(f"predictions are not written as {path.suffix}; {cure}")
    if as_json and path.suffix.lower() in (".csv", ".tsv", ".parquet"):
        raise GlassnetError(f"{as_typed('json')} writes JSON Lines, not {path.suffix}; end {name} in .jsonl")


def check_out_of_fold_path(path: Path, others: list[Path]) -> None:
    """The option is easy to mistake for a table to predict, so it replaces only what it wrote before."""
    from glassnet.serialization.predictions import has_out_of_fold_columns

    check_predictions_path(path, others, "predictions")
    if has_content(path) and not has_out_of_fold_columns(path):
        option = as_typed("predictions")
        raise GlassnetError(f"{path} exists and holds no out-of-fold predictions; give {option} another name")


def _check_is_not_among(path: Path, others: list[Path], option: str) -> None:
    if path == STANDARD:
        raise GlassnetError(f"give {as_typed(option)} a file name")
    if not is_device(path) and any(path.resolve() == each.resolve() for each in others):
        raise GlassnetError(f"{path} is also an input or another output; give {as_typed(option)} another name")
