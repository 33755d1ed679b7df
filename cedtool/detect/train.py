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

_FRAMES = ["start_frame", "end_frame"]
_HELD_BACK = {
    "recordings": " on whole recordings",
    "examples": " within its training recordings (others may do far worse)",
    "clips": " on the answered clips",
}
_UNLABELLED = {
    "unknown": "Unlabelled time may hold more events, and is no sure background (--unlabelled).",
    "alike": "Taking all unlabelled time to be like some of the answers (--unlabelled).",
}

_log = logging.getLogger(__name__)


def train_model(options: Train) -> AnyModel:
    run = Run(options, writes_tables=False)
    run.files += label_files(options.labels)
    coded, reading = Labels(options.labels, options.tier), options.for_words(options.as_words)
    wording = Wording(options)
    run.fitted_columns, run.fitted_fps = wording.columns, wording.fps
    recordings = run.load(options.inputs, reading, groups_together=options.codebook is None)
    is_on_words = recordings[0].is_words or bool(options.word_options)
    run.chosen["method"] = method = options.method or ("svm" if is_on_words else "kernel")
    is_sparse = method == "kernel" and options.unlabelled != "background"
    examples = examples_of(coded, recordings, options.label, is_sparse)
    if method == "svm":
        from cedtool.detect.svm.train import train_svms

        if not options.method:
            _log.info("Training SVMs, which are the detectors on words (--method svm).")
        model: AnyModel = train_svms(options, examples, run)
    else:
        limits = given_lengths(options, common_rate(examples.recordings))
        model = kernel_model(examples, run, options.seed, limits, options.unlabelled)
    if options.output is not None:
        run.write({"output": model.as_bytes(Path(options.output))}, {})
    return model


def kernel_model(
    examples: Examples,
    run: Run,
    seed: int,
    limits: tuple[int | None, int | None] = (None, None),
    unlabelled: str | None = None,
) -> FeatureModel:
    from cedtool.detect.kernel.examples import Labelled
    from cedtool.detect.kernel.loudness import is_sound
    from cedtool.detect.kernel.training import train_kernel_detector

    def spans(table: pd.DataFrame, name: str) -> dict[str, Ints]:
        own = table[table["recording"] == name]
        frames = own[_FRAMES].to_numpy()
        return {label: frames[own["label"].isin((label, ""))] for label in examples.labels}

    recordings = as_features(examples.recordings)
    labelled = [
        Labelled(
            measured_values(one, run),
            spans(examples.shown, one.name),
            spans(examples.rejected, one.name),
            examples.other.loc[examples.other["recording"] == one.name, _FRAMES].to_numpy(),
        )
        for one in recordings
    ]
    with progress.task("Training", None):
        trained = train_kernel_detector(
            labelled,
            unlabelled=unlabelled,
            is_review=examples.is_review,
            is_sound=is_sound(recordings),
            min_length=limits[0],
            max_length=limits[1],
            seed=seed,
        )
    if unlabelled is None and trained.unlabelled in _UNLABELLED:
        _log.info(_UNLABELLED[trained.unlabelled])
    labels = {}
    for label, count in trained.examples.items():
        f1, held_back = trained.quality[label]
        report_quality(label, count, f1, _HELD_BACK[held_back])
        labels[label] = {"examples": count, "held_back_f1": f1, "held_back": held_back}
    record = training_record(run.provenance("model", recordings)) | {"labels": labels}
    detector, fps = trained.detector, common_rate(recordings)
    return FeatureModel("kernel", detector.labels, recordings[0].columns, fps, detector, record)
