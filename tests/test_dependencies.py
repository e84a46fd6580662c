"""pyproject.toml declares what the code imports, and the network code imports no more than it needs."""

import ast
import subprocess
import sys
import tomllib
from importlib.metadata import distributions, version

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.helpers.farm import REPOSITORY

PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
OURS = {"stereoroto", "tests", "benchmarks"}


def imported(folders):
    """Name the other packages that the folders' modules import, wherever in them they do."""
    paths = (path for folder in folders for path in (REPOSITORY / folder).rglob("*.py"))
    modules = set()
    for node in (node for path in paths for node in ast.walk(ast.parse(path.read_text()))):
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            modules.add(node.module)
    return {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - OURS


def provided(lines):
    """Name the packages that these requirements install themselves. One that is not installed goes by its own name."""
    names = {canonicalize_name(Requirement(line).name) for line in lines}
    files = (file for name in names for installed in distributions(name=name) for file in installed.files)
    return {file.parts[0].partition(".")[0] for file in files} | {name.replace("-", "_") for name in names}


@pytest.mark.parametrize(
    ("folders", "extra"),
    [(("stereoroto", "core", "tasks", "flows"), None), (("tests", "benchmarks"), "test"), (("deploy",), "slurm")],
    ids=["package", "tests", "deploy"],
)
def test_every_package_that_is_imported_is_declared(folders, extra):
    packages = imported(folders)
    assert packages and packages - provided(PROJECT["dependencies"] + EXTRAS.get(extra, [])) == set()


def test_every_requirement_has_a_lower_bound():
    lines = PROJECT["dependencies"] + [line for extra in EXTRAS.values() for line in extra]
    assert [line for line in lines if ">=" not in {one.operator for one in Requirement(line).specifier}] == []


def test_the_versions_that_are_tested_lie_within_the_bounds():
    requirements = map(Requirement, PROJECT["dependencies"] + EXTRAS["test"])
    assert [str(one) for one in requirements if not one.specifier.contains(version(one.name), prereleases=True)] == []


def test_the_network_code_and_the_tracker_import_without_openvino_prefect_or_zarr():
    """They can then be timed on a bare GPU machine."""
    folders = ("tracking", "models/graphs", "backends/neural")
    paths = (path.relative_to(REPOSITORY) for folder in folders for path in (REPOSITORY / "core" / folder).glob("*.py"))
    modules = [
        "core.models.runtime",
        "core.models.torch_engine",
        *(".".join(one.with_suffix("").parts) for one in paths),
    ]
    absent = "import sys; sys.modules.update(openvino=None, prefect=None, zarr=None, av=None, OpenImageIO=None)"
    imports = (f"import stereoroto.{module.removesuffix('.__init__')}" for module in modules)
    program = "\n".join([absent, *imports, "import benchmarks.gpu"])
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, cwd=REPOSITORY)
    assert "core.backends.neural.backend" in modules and ended.returncode == 0, ended.stderr
