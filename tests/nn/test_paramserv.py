"""paramserv's schedules, on a model of one number that each batch pulls towards its labels."""

import numpy as np
import pytest

import pydml

FUNCTIONS = """
pull = function(list[unknown] model, matrix[double] features, matrix[double] labels) return (list[unknown] gradients) {
  gradients = list(colSums(features * as.scalar(as.matrix(model[1])) - labels))
}
descend = function(list[unknown] model, list[unknown] hyperparams, list[unknown] gradients) return (list[unknown] new) {
  new = list(as.matrix(model[1]) - as.scalar(hyperparams["rate"]) * as.matrix(gradients[1]))
}
tally = function(list[unknown] model, matrix[double] features, matrix[double] labels) return (list[unknown] gradients) {
  gradients = list(-10 * colSums(labels))
}
report = function(list[unknown] model, matrix[double] val_labels) return (double loss, double accuracy) {
  loss = sum(as.matrix(model[1]))
  accuracy = sum(val_labels)
  print(round(loss) + " " + accuracy)
}
"""


def train(options, labels=(1, 2, 4, 8), upd="pull", epochs=1):
    call = f"""
    model = paramserv(model=list(matrix(0, 1, 1)), features=y * 0 + 1, labels=y, upd="{upd}", agg="descend",
                      epochs={epochs}, hyperparams=list(rate=0.1), {options})
    w = sum(as.matrix(model[1]))
    """
    return pydml.run(text=FUNCTIONS + call, inputs={"y": np.array(labels)}, outputs=["w"])["w"]


def steps(w, *labels):
    for label in labels:
        w -= 0.1 * (w - label)
    return w


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ('utype="BSP", freq="BATCH"', 0.5 - 0.1 * (2 * 0.5 - 2 - 8)),
        ('utype="BSP", freq="BATCH", mode="REMOTE_SPARK"', 0.5 - 0.1 * (2 * 0.5 - 2 - 8)),
        ('utype="BSP", freq="BATCH", scheme="DISJOINT_ROUND_ROBIN"', 0.3 - 0.1 * (2 * 0.3 - 4 - 8)),
        ('utype="BSP", freq="NBATCHES", nbatches=1', 0.5 - 0.1 * (2 * 0.5 - 2 - 8)),
        ('utype="BSP", freq="NBATCHES", nbatches=2', steps(0, 1, 2) + steps(0, 4, 8)),
        ('utype="BSP", freq="EPOCH"', steps(0, 1, 2) + steps(0, 4, 8)),
        ('utype="BSP", freq="EPOCH", modelAvg=TRUE', (steps(0, 1, 2) + steps(0, 4, 8)) / 2),
        ('utype="BSP", freq="BATCH", modelAvg=TRUE', steps(0, 2.5, 5)),
        ('utype="ASP", freq="BATCH"', 0.5 - 0.1 * (0.1 - 2) - 0.1 * (0.5 - 8)),
        ('utype="SBP", freq="BATCH", num_backup_workers=1', steps(0, 1, 8)),
    ],
)
def test_schedules_of_two_workers(options, expected):
    assert train(f"k=2, batchsize=1, {options}") == pytest.approx(expected)


@pytest.mark.parametrize("utype", ["ASP", "BSP"])
@pytest.mark.parametrize("workers", [1, 3, 4, 20])
@pytest.mark.parametrize(
    "scheme", ["DISJOINT_CONTIGUOUS", "DISJOINT_ROUND_ROBIN", "DISJOINT_RANDOM", "OVERLAP_RESHUFFLE"]
)
def test_uneven_shares_lose_no_row(scheme, workers, utype):
    options = f'k={workers}, batchsize=2, freq="BATCH", utype="{utype}", scheme="{scheme}"'
    copies = workers if scheme == "OVERLAP_RESHUFFLE" else 1
    assert train(options, 2 ** np.arange(7), "tally") == pytest.approx(127 * copies)


def test_a_seed_fixes_the_shuffle():
    first, again, other = (
        train(f'k=2, batchsize=1, scheme="DISJOINT_RANDOM", seed={seed}', range(20)) for seed in (1, 1, 2)
    )
    assert first == again != other


def test_validation_follows_each_epoch(capsys):
    train('k=2, val="report", val_features=y, val_labels=y[1:2, ]', upd="tally", epochs=2)
    assert capsys.readouterr().out == "15.0 3.0\n30.0 3.0\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ('mode="FEDERATED"', "cannot run federated"),
        ('utype="SSP"', "one of ASP, BSP, SBP"),
        ("batchsize=0", "batchsize of paramserv must be at least 1"),
        ("modelAvg=TRUE", "cannot average"),
        ('k=2, utype="SBP", num_backup_workers=2', "from 0 to 1"),
    ],
)
def test_wrong_options_are_explained(options, message):
    with pytest.raises(pydml.DMLError, match=message):
        train(options)
