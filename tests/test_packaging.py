import subprocess
import sys
from pathlib import Path

import regreport

ROOT = Path(__file__).parent.parent


def test_the_build_can_find_every_folder_of_code():
    folders = {path.parent for path in (ROOT / "regreport").rglob("*.py")}
    assert [folder for folder in folders if not (folder / "__init__.py").exists()] == []


def test_every_export_exists_and_no_module_can_shadow_one():
    for name in regreport.__all__:
        assert getattr(regreport, name).__name__ == name
        assert not list((ROOT / "regreport").glob(f"{name}.py")) + list((ROOT / "regreport").glob(f"{name}/"))


def test_help_imports_no_numerical_library():
    code = (
        "import sys; from regreport.cli import run\n"
        "assert run(['--help']) == run(['fit', '--help']) == run(['demo', '--help']) == 0\n"
        "assert not {'numpy', 'pandas', 'scipy', 'pyarrow'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stderr
    assert "--penalty" in done.stdout
