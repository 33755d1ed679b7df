import pytest

from cedtool.batch import run_batch
from cedtool.batch.manifest import read_manifest
from cedtool.core.errors import InputError

CED = '[jobs.a]\ncommand = "discover ced"\n'
TAKES = '[recordings.takes]\nfiles = "data/*.csv"\n'


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (TAKES + CED + "min_length = 4s", "not TOML"),
        (TAKES + CED + "min_length = 4", r"\[jobs.a\] `min_length`: 4 has no unit"),
        (TAKES + CED + 'min_lenght = "4s"', "Is it min_length"),
        (TAKES + CED + 'all_pairs = "yes"', "true or false"),
        (TAKES + CED + "top = 1.5e400", "`top`"),
        (TAKES + CED + "seed = 1.5", "a whole number"),
        (TAKES + CED + "fps = 25", "Move it"),
        (TAKES + CED + 'output = "x.csv"', "not a key"),
        (TAKES + CED + 'measure = "l3"', "Choose from"),
        (TAKES + CED + 'inputs = "take"', "Is it takes"),
        (TAKES + CED + "for_each = 2", "3 files do not make groups of 2"),
        (TAKES + CED + 'for_each = "day"', "for_each cannot be"),
        (TAKES + CED + 'format = "xls"', "Choose from"),
        (TAKES + CED + "all-pairs = true\nall_pairs = true", "twice"),
        (TAKES + CED + "all_pairs = true\nmin_recordings = 2", "does not go with"),
        (TAKES + CED + CED.replace(".a]", ".A]"), "cannot name a job"),
        (TAKES + CED.replace(".a]", '."../a"]'), "cannot name a job"),
        (TAKES + CED.replace(".a]", ".failures]"), "cannot name a job"),
        (TAKES + CED.replace("ced", "sd"), "needs max_lag"),
        (TAKES + CED.replace("discover ced", "rm"), "Choose from"),
        (TAKES + "[jobs.a]", "no command"),
        (TAKES + '[[jobs]]\ncommand = "discover ced"', r"\[jobs.NAME\]"),
        (TAKES + TAKES.replace("takes", "more") + CED, "names no recordings"),
        (TAKES + "fps = -1\n" + CED, "not a rate"),
        (TAKES.replace("csv", "tsv") + CED, "no file matches"),
        ("[recordings.takes]\n" + CED, "names no files"),
        (CED, r"\[recordings.NAME\]"),
        (TAKES + CED.replace("jobs", "job"), "Is it jobs"),
    ],
)
def test_a_bad_manifest_is_refused_before_any_work(study, text, said):
    manifest = study(text, recordings="")
    with pytest.raises(InputError, match=said) as caught:
        run_batch(manifest, output=study.out, jobs=1)
    assert str(caught.value).startswith(str(manifest))
    assert not study.out.exists()


def test_options_take_the_spelling_of_the_command_line(study):
    text = """[jobs.a]
        command = "discover vs"
        query = "data/take1.csv"
        from = "2s"
        min-score = 0
        for_each = "file"
    """
    manifest = study(text, "\ufeff" + TAKES + 'columns = "*_x"\n')
    (job,) = read_manifest(manifest, [(study.data / "take2.csv").resolve()])
    assert job.options == {"query": study.data / "take1.csv", "start": "2s", "min_score": 0.0}
    assert [group[0].files[0].name for group in job.groups] == ["take1.csv", "take3.csv"]
    assert job.groups[0][0].reading == {"columns": ["*_x"]}
