"""Commands that compute nothing are quick, because they load little."""

import subprocess
import sys

ENGINE = "prefect", "distributed", "openvino", "torch", "numba"


def run_without(modules, *arguments):
    absent = f"import sys; sys.modules.update(dict.fromkeys({modules}))"
    program = f"{absent}; from stereoroto.flows.cli import main; main()"
    ended = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True)
    assert ended.returncode == 0 and "leaked" not in ended.stderr, ended.stderr
    return ended.stdout


def test_status_loads_neither_the_engine_nor_a_reader_of_pictures_or_edits(store):
    assert "done" in run_without((*ENGINE, "av", "OpenImageIO", "opentimelineio"), "status", store)


def test_an_idle_run_and_a_short_export_do_not_load_the_engine(footage, store, tmp_path):
    run_without(ENGINE, "run", *footage.arguments(store))
    run_without(ENGINE, "export", store, "--format=mot", "-o", tmp_path / "out")
    assert list(tmp_path.glob("out/**/*.txt"))
