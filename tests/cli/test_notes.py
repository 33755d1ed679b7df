from cedtool.core.durations import describe_frames, describe_seconds


def test_a_note_is_said_once_for_a_study(cedtool, tmp_path):
    for number in range(6):
        rows = (f"{'' if 9 < at < 20 + number else at * at % 7},word" for at in range(50))
        (tmp_path / f"take{number}.csv").write_text("\n".join(["a,note", *rows]))
    done = cedtool("extract", *sorted(tmp_path.glob("*.csv")), "-o", tmp_path / "features")
    assert done.stderr.count("not features: note") == done.stderr.count("frames lack data") == 1
    assert done.stderr.count("take3.csv and 2 more") == 1


def test_no_duration_has_an_exponent():
    assert [describe_seconds(one) for one in (15_840, 0.00002, 2.5)] == [
        "15800s",
        "0.00002s",
        "2.5s",
    ]
    assert describe_frames(20_000, 1 / 60) == "20000f (1200000s)"
