import pickle

import numpy as np
import pandas as pd
import pytest

from regreport.core.errors import DataError
from regreport.data.dataset import Dropped
from regreport.data.subsets import sample_only, subset


def test_dropped_rows_and_levels(load):
    data = {"y": [1, None, 3, 4, 5], "g": ["a", None, None, "c", "b"], "w": [1, 1, 1, 0, 2]}
    dataset = load(data, "y", "g", roles={"weights": "w"})
    assert dataset.dropped == (
        Dropped("y is missing", 1, (2,)),
        Dropped("g is missing", 1, (3,)),
        Dropped("the weight w is zero", 1, (4,)),
    )
    assert (dataset.rows_read, dataset.rows_used) == (5, 2)
    assert (dataset.columns["g"].levels, dataset.columns["g"].missing) == (("a", "b"), 2)


@pytest.mark.parametrize(
    ("y", "x", "roles", "message"),
    [
        ([1, 2], [1, -1], {"weights": "x"}, "Row 2 of x is -1"),
        ([1, 2], ["a", "b"], {"weights": "x"}, "must be numbers"),
        ([1, 2], ["May", "June"], {"time": "x"}, 'time column x holds text such as "May"'),
        ([1, None], [None, 2], {}, "No rows are left"),
        ([1, 2], [None, None], {}, "every value of x"),
        (range(99), [f"p{k}" for k in range(99)], {}, "looks like an id"),
        (range(7500), [f"p{k}" for k in range(2500)] * 3, {}, "at most 2,000 levels"),
        (range(15000), [f"p{k}" for k in range(5000)] * 3, {}, "more than 2,000"),
        ([f"p{k}" for k in range(300)], range(300), {}, "The response y is text with 300"),
    ],
)
def test_refusals(y, x, roles, message, load):
    with pytest.raises(DataError, match=message):
        load({"y": y, "x": x}, "y", "x", roles=roles)


def test_clusters_and_ids_have_no_limit(load):
    names = [f"p{k}" for k in range(5000)]
    dataset = load({"y": range(5000), "c": names, "i": names}, "y", roles={"cluster": "c", "id": "i"})
    assert dataset.sample.c.nunique() == dataset.sample.i.nunique() == 5000


def test_spare_columns_never_fail(load):
    data = {"y": range(6), "z": [1, 2, None, 4, 5, 9], "typo": ["1", "2", "3", "4", "5", "x"]}
    data |= {"lists": [[1]] * 6, "name": list("abcdef"), "user_id": range(6), "inf": [np.inf] * 6}
    dataset = load(data, "y")
    assert dataset.spare == ("z",)
    assert list(dataset.sample.columns) == list(dataset.columns) == ["y", "z", *dataset.keys]
    assert dataset.keys == ("user_id",)


def test_totals(load):
    firms = {"firm": ["BP", "Shell", "Total", "BP"], "y": [5, 7, 6, 4]}
    assert load(firms, "y").rows_used == 4
    assert "row 3" in load(firms, "y").warnings[0]
    groups = {"g": ["a", "a", "Subtotal", "b", "b", "Subtotal", "Grand total"], "y": [1, 2, 3, 4, 6, 10, 13]}
    assert load(groups, "y").dropped[0].rows == (3, 6, 7)
    assert list(load({"year": ["2001", "2002", "Total"], "y": [1, 2, None]}, "y", "year").sample.year) == [
        2001,
        2002,
    ]


@pytest.mark.parametrize(("rows", "streamed"), [(6, False), (40, False), (2000, True)])
@pytest.mark.parametrize("label", ["", "All", "Overall"])
@pytest.mark.parametrize("names", [("y", "x"), ("y", "g")])
def test_a_sum_with_a_vague_label_is_dropped(names, label, rows, streamed, save, load, stream, survey):
    frame = survey[["g", "x", "y"]][:rows]
    frame = frame.assign(x=frame.x + 5, y=frame.y + 9)
    if streamed:
        stream()
    dataset = load(
        save(f"{frame.to_csv(index=False)}{label},{frame.x.sum():.2f},{frame.y.sum():.2f}"), *names
    )
    assert dataset.dropped[-1] == Dropped("the row is a total of other rows", 1, (rows + 1,))
    assert (dataset.rows_read, dataset.warnings) == (rows + 1, ())


def test_sums_with_no_label_at_all(load, survey):
    frame = survey[["y", "x"]][:30].abs()
    summed = pd.concat([frame, frame.agg(["sum", "mean"])], ignore_index=True)
    assert load(summed, "y", "x").dropped[-1].rows == (31,)
    assert "row 31 is the sum" in load(summed[["y"]], "y").warnings[0]
    margins = survey.pivot_table(["x", "y"], "firm", aggfunc="sum", margins=True).reset_index()
    assert load(margins, "y", "x").rows_used == survey.firm.nunique()


def test_real_rows_are_not_taken_for_sums(load, stream, save, survey):
    doses = 2.0 ** np.arange(14)
    assert load({"y": 3 * doses, "x": doses}, "y", "x").rows_used == 14
    rng = np.random.default_rng(0)
    for _ in range(100):
        rows = rng.integers(5, 30)
        data = {
            "y": rng.integers(-2, 3, rows),
            "x": rng.poisson(0.3, rows),
            "z": rng.normal(size=rows).round(1),
        }
        dataset = load(data, "y", "x")
        assert dataset.rows_used == rows and not any("sum" in warning for warning in dataset.warnings)
    stream()
    survey.loc[2999, "g"] = "All"
    assert "All" in load(save(survey[["g", "y"]].to_csv(index=False)), "y", "g").columns["g"].levels


def test_average_is_a_level_unless_it_closes_the_table(load):
    rated = load({"g": ["Good", "Poor", "Average", "Good"], "y": [1, 3, 2, 2]}, "y", "g")
    assert (rated.rows_used, rated.warnings) == (4, ())
    assert load({"g": ["Good", "Poor", "Average"], "y": [1, 4, 2.5]}, "y", "g").rows_used == 2


def test_warnings(load, survey):
    assert "carry a unit" in load({"y": [1, 2, 3], "x": ["5 kg", "6 kg", "7.5 kg"]}, "y", "x").warnings[0]
    assert load(survey, "y", "x", "g").warnings == ()
    coded = survey.assign(x=survey.x.mask(survey.index == 5, -999))
    assert "--na=-999" in load(coded, "y", "x").warnings[0]
    assert load(coded, "y", "x", options={"na": ["-999"]}).rows_used == 2997
    copied = pd.concat([survey, survey[:2]])
    assert "(rows 3001 and 3002)" in load(copied, "y", "g").warnings[0]
    censored = survey.assign(x=survey.x.mask(survey.y > 2))
    assert "their mean y is 2." in load(censored, "y", "x").warnings[0]
    censored = survey.assign(x=survey.x.mask(survey.g == "a"))
    assert 'g is "a" in' in load(censored, "y", "x", "g").warnings[0]
    assert load(survey.assign(y=survey.y > 0)[["y", "g"]], "y", "g").warnings == ()
    assert "2023-03-15" in load({"y": [1, 2], "date": [45000, 45001]}, "y", "date").warnings[0]


@pytest.mark.parametrize("roles", [{}, {"cluster": "firm"}])
def test_order_and_folds_ignore_row_order_and_units(roles, load, survey):
    survey["y"] = survey.y.round()
    shuffled = survey.sample(frac=1, random_state=1).assign(x=lambda frame: frame.x * 1000)
    one, other = (load(data, "y", "x", roles=roles) for data in (survey, shuffled))
    np.testing.assert_array_equal(one.sample.t, other.sample.t)
    np.testing.assert_array_equal(one.folds.assign(one.sample), other.folds.assign(other.sample))


def test_folds_are_balanced_stratified_and_seeded(load):
    data = {"y": [0] * 80 + [1] * 20, "x": range(100)}
    dataset = load(data, "y", "x", block_rows=7)
    folds = pickle.loads(pickle.dumps(dataset.folds))
    assigned = np.concatenate([folds.assign(block) for block in dataset.rows])
    assert pd.crosstab(assigned, dataset.sample.y.to_numpy()).to_numpy().tolist() == [[8, 2]] * 10
    assert (load(data, "y", "x", seed=1).folds.assign(dataset.sample) != assigned).any()
    assert load({"y": [1, 2, 3]}, "y").folds.count == 3


@pytest.mark.parametrize("size", [200, 20_000])
def test_clusters_stay_together(size, load, survey):
    dataset = load(survey, "y", "x", roles={"cluster": "firm"}, sample_size=size, block_rows=500)
    pairs = {
        pair for block in dataset.rows for pair in zip(block.firm, dataset.folds.assign(block), strict=True)
    }
    assert (len(pairs), len({fold for _, fold in pairs})) == (37, 10)
    assert dataset.folds.description == "10-fold cross-validation, keeping each firm's rows together"


@pytest.mark.parametrize("size", [400, 20_000])
def test_time_sorts_and_splits_forwards(size, load, survey):
    shuffled = survey.sample(frac=1, random_state=1)
    dataset = load(shuffled, "y", roles={"time": "t"}, sample_size=size)
    rows = pd.concat(dataset.rows)
    assert list(rows.index) == list(np.argsort(shuffled.t.to_numpy(), kind="stable") + 1)
    assert np.all(np.diff(dataset.folds.assign(rows)) >= 0)
    assert [(split.train, split.test) for split in dataset.folds.splits] == [
        (tuple(range(k)), k) for k in range(5, 10)
    ]
    for sampled in (dataset, subset(dataset, lambda frame: frame.index != 1)):
        steps = np.diff(rows.index.get_indexer(sampled.sample.index))
        assert steps.min() == 1
        assert np.sum(steps > 1) <= 21


def test_the_sample_holds_rare_values(load, survey):
    survey["y"] = survey.index == 77
    dataset = load(survey, "y", "x", "g", sample_size=100)
    assert (dataset.sample.y.sum(), np.sum(dataset.sample.g == "rare")) == (1, 3)
    assert 100 <= len(dataset.sample) <= 104


@pytest.mark.parametrize("size", [500, 20_000])
def test_subset_and_sample_only(size, load, survey):
    dataset = load(survey, "y", "x", "g", sample_size=size)
    kept = subset(dataset, lambda frame: (frame.g != "a").to_numpy())
    expected = survey.dropna().query("g != 'a'")
    assert kept.rows_used == kept.rows.reduce(len, int.__add__) == len(expected)
    assert kept.columns["g"].levels == ("b", "c", "rare")
    assert len(kept.sample) >= min(size, len(expected))
    small = sample_only(dataset)
    assert not small.sampled
    assert small.folds is dataset.folds
    pd.testing.assert_frame_equal(pd.concat(small.rows), dataset.sample)
    with pytest.raises(DataError, match="no rows"):
        subset(dataset, lambda frame: np.zeros(len(frame), bool))
