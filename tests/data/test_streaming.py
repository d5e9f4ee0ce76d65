"""Streams and clusters must give what the same table gives in memory."""

import importlib
import io
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
from functools import partial

import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import pytest

import regreport
from regreport.core.errors import DataError, OptionError
from regreport.data import dask_rows, progress, reader
from regreport.data.dataset import Column, Roles
from regreport.data.loading import load_dataset
from regreport.data.new_rows import read_new_rows
from regreport.data.read import delimited
from regreport.data.read.options import ReadOptions
from regreport.data.source import open_source
from regreport.data.subsets import row_labels, subset, with_roles

NAMES = ("y", "x", "g")


def assert_same(dataset, expected):
    for field in ("rows_read", "rows_used", "dropped", "fingerprint", "warnings"):
        assert getattr(dataset, field) == getattr(expected, field)
    assert dataset.columns["g"].levels == expected.columns["g"].levels
    pd.testing.assert_frame_equal(dataset.sample[list(NAMES)], expected.sample[list(NAMES)])

    def listed(data):
        folds = data.folds
        return data.rows.reduce(
            lambda block: list(zip(block.index, block.y, block.g, folds.assign(block), strict=True)),
            list.__add__,
        )

    assert listed(dataset) == listed(expected)


def write(frame, path):
    if path.suffix == ".parquet":
        frame.to_parquet(path, row_group_size=400)
    else:
        frame.to_csv(path, index=False)
    return path


@pytest.mark.parametrize("roles", [{}, {"time": "t"}, {"cluster": "firm"}])
@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.parquet"])
def test_a_stream_equals_memory(name, roles, survey, load, stream, tmp_path):
    survey.loc[2900, "g"] = "B"
    expected = load(survey, *NAMES, roles=roles, sample_size=300)
    stream()
    dataset = load(write(survey, tmp_path / name), *NAMES, roles=roles, sample_size=300)
    assert_same(dataset, expected)
    assert dataset.spare == expected.spare != ()
    pd.testing.assert_frame_equal(dataset.sample, expected.sample)
    assert max(map(len, dataset.rows)) <= 700


def test_late_faults_name_their_row(survey, load, stream, tmp_path):
    stream()
    typo = write(
        survey.assign(x=survey.x.astype(object).mask(survey.index == 2800, "8O")), tmp_path / "a.csv"
    )
    with pytest.raises(DataError, match='Row 2801 of x holds "8O"'):
        load(typo, *NAMES)
    assert load(typo, "y", spare=True).spare == ("g", "t", "firm")
    unsorted = write(survey.assign(t=survey.t.mask(survey.index == 700, 0)), tmp_path / "b.parquet")
    with pytest.raises(DataError, match="row 701 is earlier than row 700"):
        load(unsorted, "y", roles={"time": "t"})
    ragged = write(survey, tmp_path / "c.csv")
    ragged.write_text(ragged.read_text() + "1,2\n")
    with pytest.raises(DataError, match="Line 3002"):
        load(ragged, "y")


def test_later_rows_settle_a_type(survey, load, stream, tmp_path):
    stream()
    days = pd.Series(pd.date_range("1970-01-01", periods=3000, freq="8min"))
    path = write(survey.assign(t=days.dt.strftime("%d/%m/%Y %H:%M"), g=survey.g[2000:]), tmp_path / "t.csv")
    dataset = load(path, "y", "g", roles={"time": "t"})
    assert (dataset.columns["t"].dates, dataset.columns["g"].kind) == ("dmy", "text")
    assert dataset.sample.t.max() == pytest.approx(2999 * 8 / 1440)


@pytest.mark.parametrize("form", ["memory", "stream", "dask"])
@pytest.mark.parametrize(
    ("codes", "levels"),
    [
        (["1", "2", "X"], ("1", "2", "X")),
        (["1.1", "1.2", "1.10"], ("1.1", "1.10", "1.2")),
        (["1", "01", "001"], ("001", "01", "1")),
        (["1", "2", "1.0"], ()),
    ],
)
def test_the_last_row_can_make_codes_text(codes, levels, form, survey, load, stream, tmp_path, monkeypatch):
    monkeypatch.setattr("regreport.data.blocks._PREVIEW_ROWS", 100)
    frame = survey.assign(k=codes[:2] * 1499 + [codes[2], codes[0]])
    if form == "stream":
        stream()
    data = uneven(frame) if form == "dask" else write(frame, tmp_path / "t.csv")
    dataset = load(data, "y", "k", roles={"factors": ("k",)})
    assert dataset.columns["k"].levels == levels
    assert dataset.sample.k.nunique() == (len(levels) or 2)
    assert any("kept as separate" in text for text in dataset.warnings) == (codes[2] in ("1.10", "001"))


def test_repeats_and_labels_in_a_stream(survey, load, stream, tmp_path):
    stream()
    pd.concat([survey, survey]).rename(index="r{}".format).to_csv(tmp_path / "t.csv")
    dataset = load(tmp_path / "t.csv", "y", "x", sample_size=50)
    assert "About 50% of the rows repeat" in dataset.warnings[0]
    assert row_labels(dataset, list(dataset.rows)[-1])[-1] == "r2999"


def test_blocks_allow_for_dummies(load):
    dataset = load({"y": np.arange(30_000), "g": [f"g{k}" for k in range(500)] * 60}, "y", "g")
    assert max(map(len, dataset.rows)) * 501 <= 2_000_000


@pytest.mark.parametrize(("budget", "passes"), [(10**6, 0), (10**4, 2)])
def test_later_passes_read_only_what_they_need(budget, passes, survey, load, stream, tmp_path, monkeypatch):
    stream()
    monkeypatch.setattr(reader, "CACHE_BYTES", budget)
    dataset = load(write(survey, tmp_path / "t.csv"), *NAMES, sample_size=300)
    reads, read = [], delimited.DelimitedPart.read
    monkeypatch.setattr(delimited.DelimitedPart, "read", lambda *a: reads.append(a[1]) or read(*a))
    for _ in range(2):
        assert {tuple(block) for block in dataset.rows} == {NAMES}
    assert reads == [list(NAMES)] * passes
    clustered = with_roles(subset(dataset, lambda frame: frame.index > 100), cluster="firm")
    assert list(pd.concat(clustered.rows).firm) == list(survey[100:].dropna().firm)


@pytest.mark.parametrize("form", ["memory", "t.csv", "t.parquet", "dask"])
def test_other_columns_are_offered_by_their_values(form, load, stream, tmp_path, monkeypatch):
    monkeypatch.setattr("regreport.data.blocks._PREVIEW_ROWS", 100)
    rng, at = np.random.default_rng(0), np.arange(9000)
    frame = pd.DataFrame({"y": rng.normal(size=9000), "paid_id": rng.permutation(10**6)[:9000]})
    frame["counter"], frame["name"] = at + 501, [f"n{k}" for k in at]
    frame["store"], frame["person"] = at // 30, [f"p{k}" for k in at % 4500]
    frame["card"] = at // 3 + 10**18
    frame["ward"] = [*map(str, at[:8990] % 5), *["5A"] * 10]
    if form.startswith("t."):
        stream()
    data = {"memory": frame, "dask": dd.from_pandas(frame, npartitions=3)}.get(form)
    dataset = load(write(frame, tmp_path / form) if data is None else data, "y", sample_size=1000)
    assert (dataset.spare, dataset.keys) == (("paid_id", "store", "ward"), ("counter", "person", "card"))
    for name in ("store", "ward", *dataset.keys):
        expected = frame[name].to_numpy()[dataset.sample.index - 1]
        assert list(dataset.sample[name].astype(expected.dtype)) == list(expected)


@pytest.mark.parametrize("streamed", [False, True])
def test_groups_and_times_are_read_from_the_far_end_of_a_wide_table(streamed, load, stream, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 99, (90, 70))).add_prefix("c")
    frame = frame.assign(a=np.arange(90) // 9, b=rng.choice(["p", "q", "r"], 90), c=np.arange(90) / 4)
    if streamed:
        stream()
    assert {"c1", "a", "b", "c"} <= set(load(write(frame, tmp_path / "t.csv"), "c0").spare)


def test_later_passes_leave_out_the_totals_that_the_first_found(survey, load, stream, tmp_path, monkeypatch):
    stream()
    monkeypatch.setattr(reader, "CACHE_BYTES", 0)
    total = pd.DataFrame({"x": ["Total"], "y": ["all"]})
    dataset = load(write(pd.concat([survey, total]), tmp_path / "t.csv"), "y", sample_size=300)
    assert sum(map(len, dataset.rows)) == dataset.rows_used == 3000


@pytest.mark.skipif(sys.platform != "linux", reason="limits on address space differ")
def test_a_thousand_unused_columns_fit_in_a_small_address_space(tmp_path):
    path = write(
        pd.DataFrame(np.random.default_rng(0).normal(size=(300, 1000))).add_prefix("c"), tmp_path / "t.csv"
    )
    code = (
        "import resource, sys; from regreport.cli.process import tune_process; tune_process();"
        "resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31));"
        "from regreport.data.source import open_source; print(open_source(sys.argv[1]).contents.table.shape)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True).strip() == "(300, 1000)"


def test_new_rows_stream(survey, stream, tmp_path):
    stream()
    blocks = list(read_new_rows(open_source(write(survey, tmp_path / "t.csv")), [Column("x", "number")]))
    assert len(blocks) > 3
    np.testing.assert_array_equal(pd.concat(blocks).x, survey.x)


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_shows_only_on_a_terminal(terminal, monkeypatch):
    output = io.StringIO()
    output.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", output)
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    assert list(progress.tracked(["ab", "cd"], 4)) == ["ab", "cd"]
    assert "Passing over" in output.getvalue() if terminal else output.getvalue() == ""


def uneven(frame):
    cuts = [0, 0, 1, 1, 3, *range(300, 3001, 300), 3000]
    return dd.from_map(lambda k: frame[cuts[k] : cuts[k + 1]], range(len(cuts) - 1), meta=frame[:0])


def test_a_dask_frame_needs_no_cluster(survey, load):
    assert_same(load(uneven(survey), *NAMES, sample_size=300), load(survey, *NAMES, sample_size=300))


def test_a_dask_frame_has_the_same_spare_columns(survey, load):
    survey = survey.assign(name=[f"n{k}" for k in range(3000)], empty=np.nan)
    here, there = (load(data, "y", sample_size=300) for data in (survey, uneven(survey)))
    assert here.spare == there.spare == ("x", "g", "t", "firm")
    pd.testing.assert_frame_equal(here.sample, there.sample)


def test_a_dask_frame_that_cannot_be_read(survey, load, tmp_path):
    path = write(survey.assign(k=[1] * 2999 + ["X"]), tmp_path / "t.csv")
    frame = dd.read_csv(path, blocksize=50_000, sample=1000)
    with pytest.raises(DataError, match=r"pass dtype=.*Mismatched dtypes"):
        load(frame, "y", "k")
    texts = dd.read_csv(path, blocksize=50_000, dtype={"k": str})
    assert load(texts.assign(k=texts.k.astype(int)), "y", "g").rows_used == 3000


def test_an_unreachable_scheduler(survey, monkeypatch):
    monkeypatch.setattr(dask_rows, "CONNECT_SECONDS", 0.3)
    with socket.socket() as held:  # bound by this test and not listening, so it refuses
        held.bind(("127.0.0.1", 0))
        with pytest.raises(OptionError, match="cannot be reached"):
            open_source(survey, ReadOptions(scheduler=f"tcp://127.0.0.1:{held.getsockname()[1]}"))


@pytest.fixture(scope="module")
def scheduler():
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**settings) as local:
        yield local.scheduler_address


def test_a_local_cluster_is_started_and_stopped(survey, capfd):
    before = set(multiprocessing.active_children())
    with open_source(survey, ReadOptions(scheduler="local")) as source:
        workers = {child.pid: child for child in set(multiprocessing.active_children()) - before}
        dataset = load_dataset(source, Roles(("y",), ("x",)), sample_size=300)
        assert dataset.rows.reduce(lambda _: {os.getpid()}, set.union) <= set(workers)
        assert dataset.rows.reduce(len, int.__add__) == survey.x.count()
        with pytest.raises(ZeroDivisionError):
            dataset.rows.reduce(lambda _: 1 // 0, int.__add__)
    assert not any(worker.is_alive() for worker in workers.values())
    assert "Traceback" not in capfd.readouterr().err


def test_one_csv_is_split_across_workers(scheduler, survey, load, stream, tmp_path):
    survey["remark"] = 'a "quoted" line,\nand a second: é'
    expected, usual = load(survey, *NAMES, sample_size=300), delimited.CHUNK_CHARACTERS
    stream()

    def set_chunk(size):
        importlib.import_module("regreport.data.read.delimited").CHUNK_CHARACTERS = size

    with distributed.Client(scheduler, set_as_default=False) as client:
        client.run(set_chunk, delimited.CHUNK_CHARACTERS)
        try:
            with open_source(write(survey, tmp_path / "t.csv"), ReadOptions(scheduler=scheduler)) as source:
                assert len(source.contents.parts[0].split()) > 5
                dataset = load_dataset(source, Roles(("y",), ("x", "g")), sample_size=300)
                assert_same(dataset, expected)
                assert os.getpid() not in dataset.rows.reduce(lambda _: {os.getpid()}, set.union)
        finally:
            client.run(set_chunk, usual)


MODELS = [
    ("y ~ x + g", {"cluster": "firm", "weights": "w"}),
    ("y ~ x", {"cluster": "firm", "cov": "CR2"}),
    ("y ~ x", {"sampling_weights": "w", "strata": "g"}),
    ("y ~ x", {"variance": "w"}),
    ("y ~ x", {"robust": "mm"}),
    ("y ~ x", {"time": "t", "ar1": True}),
    ("y ~ x", {"time": "t", "cov": "HAC"}),
    ("y ~ x", {"absorb": "firm"}),
    ("y ~ x + (1 | firm)", {}),
    ("y ~ x + t + g", {"penalty": "lasso"}),
    ("y ~ x + t + g", {"select": "forward"}),
    ("log(w) ~ bs(x, df=4)", {"freq": "count"}),
    ("high ~ x", {}),
    ("high ~ x", {"firth": True}),
    ("high ~ x", {"solver": "gd"}),
    ("count ~ x", {"family": "negbin", "exposure": "w"}),
    ("grade ~ x", {}),
    ("grade ~ x", {"family": "ordinal"}),
]


@pytest.mark.parametrize(("formula", "keywords"), MODELS)
def test_memory_a_stream_and_a_cluster_agree(
    formula, keywords, scheduler, survey, stream, tmp_path, monkeypatch
):
    rng = np.random.default_rng(2)
    survey = survey.assign(high=survey.y > 0.5, grade=np.digitize(survey.y, [-1, 1]).astype(str) + "th")
    survey = survey.assign(w=rng.uniform(1, 3, 3000), count=rng.negative_binomial(2, 0.5, 3000))[:900]
    # A sample of a third, so that the exact passes run over blocks, and on the workers.
    monkeypatch.setattr("regreport.design.loading.load_dataset", partial(load_dataset, sample_size=300))

    def figures(data, **reading):
        with regreport.fit(data, formula, focus="x", **keywords, **reading) as report:
            fit = report._analysis.fit
            assert fit.dataset.sampled
            here = os.getpid() in fit.dataset.rows.reduce(lambda _: {os.getpid()}, set.union)
            assert here != bool(reading)
            predicted = report.predict(survey[:9]).select_dtypes("number").to_numpy().ravel()
            tables = (report.coefficients, report.slopes)
            estimates = [table[["estimate", "std_error"]].to_numpy(float).ravel() for table in tables]
            return np.concatenate([*estimates, predicted])

    expected = figures(survey)
    on_workers = figures(dd.from_pandas(survey, npartitions=2), scheduler=scheduler)
    stream()
    for found in (figures(write(survey, tmp_path / "t.csv")), on_workers):
        np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-9)


def test_on_two_worker_processes(scheduler, survey, load, stream, tmp_path, monkeypatch):
    expected = load(survey, *NAMES, sample_size=300)
    roles = Roles(("y",), ("x", "g"))
    stream()
    monkeypatch.setattr("regreport.data.read.delimited.CHUNK_CHARACTERS", 8_000_000)  # as on the workers
    monkeypatch.setattr(reader, "CACHE_BYTES", 0)
    for start in range(0, 3000, 1000):
        write(survey[start : start + 1000], tmp_path / f"{start}.csv")
    options = ReadOptions(scheduler=scheduler)
    for data in (survey, write(survey, tmp_path / "t.parquet"), tmp_path / "*.csv", uneven(survey)):
        with open_source(data, options) as source:
            dataset = load_dataset(source, roles, sample_size=300)
            assert_same(dataset, expected)
            assert os.getpid() not in dataset.rows.reduce(lambda _: {os.getpid()}, set.union)
        assert sum(map(len, dataset.rows)) == expected.rows_used  # still readable once closed

    marker = tmp_path / "killed"

    def rows_after_a_kill(block):
        if 1500 in block.index and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)  # this is a worker of the cluster above
        return list(block.index)

    with open_source(uneven(survey), options) as source:
        dataset = load_dataset(source, roles, sample_size=300)
        assert subset(dataset, lambda frame: frame.index > 1000).rows_used == 1999
        assert dataset.rows.reduce(rows_after_a_kill, list.__add__) == list(survey.dropna().index + 1)
    assert marker.exists()

    # More rows than the sample holds, so that the exact passes run on the workers.
    rng = np.random.default_rng(1)
    large = pd.DataFrame({"x": rng.normal(size=24_000), "g": ["a", "b"] * 11_990 + ["late"] * 20})
    large["y"] = large.x + large.x**2 + rng.normal(size=len(large))
    here = regreport.fit(large, "y ~ x + g").to_dict()
    spread = dd.from_pandas(large, npartitions=3)
    there = regreport.fit(spread, "y ~ x + g", scheduler=scheduler).to_dict()
    for field in ("estimate", "std_error"):
        values = [[term[field] for term in result["model"]["coefficients"]] for result in (here, there)]
        np.testing.assert_allclose(*values, rtol=1e-8)
    verdicts = [{name: check["verdict"] for name, check in r["checks"].items()} for r in (here, there)]
    assert verdicts[0] == verdicts[1]
