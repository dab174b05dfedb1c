import subprocess
import sys

import pytest

from gsilof.cli.main import COMMANDS
from gsilof.cli.reference import page
from tests.support.commands import gsilof
from tests.support.tools import ROOT


def test_the_reference_page_is_current():
    assert (ROOT / "docs/settings.md").read_text() == page(), "run `make docs`"


def test_a_misspelt_variable_is_refused_with_the_right_name():
    result = gsilof("run", env={"GSILOF_INPUT_TOPC": "points"}, status=1)
    assert result.stderr == "Error: GSILOF_INPUT_TOPC is not a setting. Did you mean GSILOF_INPUT_TOPIC?\n"


def test_variables_of_other_commands_and_of_kubernetes_are_let_through():
    others = {"GSILOF_DELIMITER": ";", "GSILOF_PORT": "tcp://127.0.0.1:9464", "GSILOF_SERVICE_HOST": "127.0.0.1"}
    assert "k must be" in gsilof("run", env=others | {"GSILOF_K": "0"}, status=1).stderr


def test_a_flag_wins_over_its_variable():
    assert "not -2" in gsilof("run", "--k", -2, env={"GSILOF_K": "-1"}, status=1).stderr


def modules_loaded_by(code):
    program = f"import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr)); {code}"
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stderr.split()


@pytest.mark.parametrize("arguments", [[], *([name] for name in COMMANDS)])
def test_help_loads_no_heavy_library(arguments):
    loaded = modules_loaded_by(f"from gsilof.cli.main import main; main({[*arguments, '--help']})")
    assert "click" in loaded
    assert not {"numpy", "numba", "confluent_kafka", "duckdb", "rich"} & set(loaded)


def test_the_python_api_does_not_load_kafka():
    loaded = modules_loaded_by("from gsilof import Detector, ti_lof")
    assert "numba" in loaded
    assert "confluent_kafka" not in loaded
