"""What Python users see: every option in the signature and the help, and errors with keywords."""

import inspect
import subprocess
import sys

import pytest
import typer

from cedtool import api
from cedtool.api.signatures import COMMANDS
from cedtool.cli.app import program
from cedtool.core.errors import CedtoolError
from docs.make_reference import commands

PRINTING_ONLY = {"quiet", "as_json", "exit_code"}


@pytest.mark.parametrize(("name", "command"), list(commands(typer.main.get_command(program()), "")))
def test_each_flag_is_a_typed_and_documented_keyword(name, command):
    function = COMMANDS[name.strip()].function
    parameters = inspect.signature(function).parameters
    printing = PRINTING_ONLY | ({"by_step"} if name == " motifs apply" else set())
    assert set(parameters) == {one.name for one in command.params} - printing
    for parameter in parameters.values():
        assert parameter.annotation is not parameter.empty
        assert f"\n{parameter.name} : " in function.__doc__.partition("Parameters")[2]
    assert " --" not in function.__doc__


def test_errors_name_keywords_in_python_and_flags_in_a_shell(cedtool, samples):
    with pytest.raises(CedtoolError, match=r"^`min_length` .* above `max_length`"):
        api.discover_ced(samples / "take1.csv", min_length="9f", max_length="8f")
    lengths = ["--min-length", "9f", "--max-length", "8f"]
    assert (
        "--min-length" in cedtool("discover", "ced", samples / "take1.csv", *lengths, code=2).stderr
    )


def test_a_misspelt_keyword_is_an_error():
    with pytest.raises(TypeError, match="min_lenght"):
        api.discover_ced("a.csv", min_lenght="4s")


def test_importing_the_api_loads_no_heavy_library():
    code = "import sys, cedtool.api, cedtool.batch; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "numba", "pandas", "pyarrow", "cv2"} & set(loaded)
