from typer.testing import CliRunner

from cedtool.cli.app import program


def test_the_options_that_matter_come_first_and_those_for_reading_last():
    text = CliRunner().invoke(program(), ["discover", "ced", "--help"]).output
    marks = ["Options:", "--min-length D", "--measure NAME", "Word options:", "Reading options:"]
    places = [text.index(mark) for mark in [*marks, "--timezone ZONE"]]
    assert places == sorted(places)
