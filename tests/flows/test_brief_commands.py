"""Commands that compute nothing are quick, because they load little."""

import shutil
import subprocess
import sys

ENGINE = "prefect", "distributed", "openvino", "torch", "numba"


def run_without(modules, *arguments):
    absent = f"import sys; sys.modules.update(dict.fromkeys({modules}))"
    program = f"{absent}; from stereoroto.flows.cli import main; main()"
    ended = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


def test_status_loads_neither_the_engine_nor_a_reader_of_pictures(twins_store):
    assert "done" in run_without((*ENGINE, "av", "OpenImageIO"), "status", twins_store)


def test_an_idle_run_and_a_short_export_do_not_load_the_engine(twins, twins_store, tmp_path):
    store = shutil.copytree(twins_store, tmp_path / "store")
    run_without(ENGINE, "run", *twins, "-o", store)
    run_without(ENGINE, "export", store, "--format=mot", "-o", tmp_path / "out")
    assert list(tmp_path.glob("out/**/*.txt"))
