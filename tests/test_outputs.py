import os
import signal
from pathlib import Path

import pytest

from regreport import OutputError
from regreport.render.outputs import Outputs


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents():
    return {path.name: path.read_text() for path in Path().iterdir()}


def write(**files):
    with Outputs() as outputs:
        for name, text in files.items():
            outputs.claim(name).write(text)


@pytest.mark.parametrize("failure", [KeyboardInterrupt, SystemExit, ValueError])
def test_a_failure_leaves_old_files_and_no_new_ones(failure, capsys):
    write(old="before")
    with pytest.raises(failure), Outputs() as outputs:
        for name in ("old", "new", "-"):
            outputs.claim(name).write("after")
        raise failure
    assert contents() == {"old": "before"}
    assert capsys.readouterr().out == ""


def test_ctrl_c_between_two_renames_does_not_part_them(monkeypatch):
    rename = os.replace

    def interrupted(*paths):
        rename(*paths)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(os, "replace", interrupted)
    handler = signal.getsignal(signal.SIGINT)
    write(a="1", b="2")
    assert contents() == {"a": "1", "b": "2"}
    assert signal.getsignal(signal.SIGINT) is handler


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_protected_through_links(link):
    write(data="rows")
    link("data", "other")
    for source, target in [("data", "other"), ("other", "data"), ("data", "./data")]:
        with pytest.raises(OutputError, match="overwrite the input"), Outputs([source]) as outputs:
            outputs.claim(target)
    assert contents() == {"data": "rows", "other": "rows"}


def test_a_link_is_written_through_and_permissions_are_kept():
    write(real="old")
    os.chmod("real", 0o640)
    os.symlink("real", "link")
    write(link="new")
    assert os.path.islink("link")
    assert contents() == {"real": "new", "link": "new"}
    assert os.stat("real").st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("paths", "words"),
    [
        (["nowhere/a"], "no folder nowhere"),
        (["."], "is a folder"),
        (["a", "./a"], "Two outputs"),
        (["-", "-"], "Only one output"),
        (["a" * 300], "Cannot write"),
    ],
)
def test_a_bad_path_is_refused_when_claimed(paths, words):
    with pytest.raises(OutputError, match=words), Outputs() as outputs:
        for path in paths:
            outputs.claim(path)
        pytest.fail("the work would have started")
    assert contents() == {}
