"""`train`: detectors of labelled events."""

import logging
from pathlib import Path

import pandas as pd

from cedtool.core import progress
from cedtool.core.arrays import Ints
from cedtool.core.lengths import common_rate, given_lengths
from cedtool.detect.examples import Examples, examples_of, report_quality
from cedtool.detect.models import AnyModel
from cedtool.detect.options import Train
from cedtool.io.labels import Labels, label_files
from cedtool.io.provenance import training_record
from cedtool.io.run import Run
from cedtool.models.saved import FeatureModel, as_features, measured_values
from cedtool.words.wording import Wording

_log = logging.getLogger(__name__)


def train_model(options: Train) -> AnyModel:
    run = Run(options, writes_tables=False)
    run.files += label_files(options.labels)
    coded, reading = Labels(options.labels, options.tier), options.for_words(options.as_words)
    run.fitted_columns = Wording(options).columns
    recordings = run.load(options.inputs, reading, groups_together=options.codebook is None)
    examples = examples_of(coded, recordings, options.label)
    is_on_words = recordings[0].is_words or bool(options.word_options)
    run.chosen["method"] = method = options.method or ("svm" if is_on_words else "kernel")
    if method == "svm":
        from cedtool.detect.svm.train import train_svms

        if not options.method:
            _log.info("Training SVMs, which are the detectors on words (--method svm).")
        model: AnyModel = train_svms(options, examples, run)
    else:
        model = _kernel_model(options, examples, run)
    if options.output is not None:
        run.write({"output": model.as_bytes(Path(options.output))}, {})
    return model


def _kernel_model(options: Train, examples: Examples, run: Run) -> FeatureModel:
    from cedtool.detect.kernel.decoder import KernelDecoder
    from cedtool.detect.kernel.examples import Labelled
    from cedtool.detect.kernel.training import train_kernel_detector

    def spans(table: pd.DataFrame, name: str) -> dict[str, Ints]:
        own = table[table["recording"] == name]
        frames = own[["start_frame", "end_frame"]].to_numpy()
        return {label: frames[own["label"].isin((label, ""))] for label in examples.labels}

    recordings = as_features(examples.recordings)
    fps = common_rate(recordings)
    least, most = given_lengths(options, fps)
    labelled = [
        Labelled(
            measured_values(one, run),
            spans(examples.shown, one.name),
            spans(examples.rejected, one.name),
        )
        for one in recordings
    ]
    complete = {"background": True, "unknown": False}.get(
        options.unlabelled or ("unknown" if examples.is_review else "")
    )
    with progress.task("Training", None):
        trained = train_kernel_detector(
            labelled, complete=complete, min_length=least, max_length=most, seed=options.seed
        )
    if not trained.complete:
        _log.info("Unlabelled time may hold more events, and is no sure background (--unlabelled).")
    if complete is not None:  # found from the data, it is found again in the same way
        run.chosen["unlabelled"] = "background" if complete else "unknown"
    labels = {}
    for label, count in trained.examples.items():
        report_quality(f"{label}: {count} example{'s' * (count > 1)}", trained.quality[label])
        labels[label] = {"examples": count, "held_back_f1": trained.quality[label]}
    record = training_record(run.provenance("model", recordings)) | {"labels": labels}
    decoder = KernelDecoder(trained.detector)
    return FeatureModel(
        "kernel", trained.detector.labels, recordings[0].columns, fps, decoder, record
    )
