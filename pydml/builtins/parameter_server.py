"""paramserv: data-parallel training. The workers take turns in a fixed order, so a run can be repeated exactly."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from pydml.builtins.operators import add, multiply
from pydml.builtins.registry import Effect, builtin
from pydml.runtime import memory
from pydml.runtime.errors import DMLError, did_you_mean
from pydml.runtime.lists import DMLList
from pydml.runtime.scope import Scope
from pydml.runtime.session import current_session
from pydml.runtime.values import Matrix, Value, describe

Rows = Any  # a range, or an array of row numbers

NO_HYPERPARAMETERS = DMLList()
SCHEMES = ("DISJOINT_CONTIGUOUS", "DISJOINT_ROUND_ROBIN", "DISJOINT_RANDOM", "OVERLAP_RESHUFFLE")


def _require_choice(name: str, value: str, *choices: str) -> None:
    if value not in choices:
        message = f"{name} of paramserv must be one of {', '.join(choices)}, not {describe(value)}"
        raise DMLError(message, hint=did_you_mean(value, choices))


def _require_positive(**counts: int) -> None:
    for name, count in counts.items():
        if count < 1:
            raise DMLError(f"{name} of paramserv must be at least 1, not {count}")


def _callback(scope: Scope, name: str, offered: Sequence[str], fixed: Mapping[str, Value]) -> Callable[..., Any]:
    """The DML function `name`, which is given those of the `offered` and `fixed` arguments that it declares."""
    function = scope.function(name)
    wanted = function.parameter_names

    def call(*arguments: Value) -> tuple[Value, ...]:
        available = {**fixed, **dict(zip(offered, arguments, strict=True))}
        return function.invoke((), {key: value for key, value in available.items() if key in wanted})

    return call


def _giving_list(call: Callable[..., tuple[Value, ...]], name: str) -> Callable[..., DMLList]:
    def checked(*arguments: Value) -> DMLList:
        results = call(*arguments)
        if len(results) != 1 or not isinstance(results[0], DMLList):
            given = " and ".join(map(describe, results)) or "nothing"
            raise DMLError(f"paramserv needs {name} to return one list, not {given}")
        return results[0]

    return checked


def _partition(rows: int, workers: int, scheme: str, seed: int | None) -> list[Rows]:
    """The rows of each worker that gets any."""
    if scheme == "DISJOINT_ROUND_ROBIN":
        return [range(first, rows, workers) for first in range(min(workers, rows))]
    order: Rows = range(rows)
    if scheme != "DISJOINT_CONTIGUOUS":
        generator = np.random.default_rng(current_session().next_seed() if seed in (None, -1) else seed % 2**64)
        if scheme == "OVERLAP_RESHUFFLE":
            memory.require_room(workers, rows)
            return [generator.permutation(rows) for _ in range(workers)]
        order = generator.permutation(rows)
    share = -(-rows // workers)
    return [order[first : first + share] for first in range(0, rows, share)]


def _take(X: Matrix, rows: Rows) -> Matrix:
    return X[rows.start : rows.stop : rows.step] if isinstance(rows, range) else X[rows]


def _sum(first: DMLList, second: DMLList) -> DMLList:
    if len(first) != len(second):
        raise DMLError(f"paramserv cannot add {describe(first)} to {describe(second)}")
    return DMLList(map(add, first, second, strict=True), first.names)


def _mean(models: Sequence[DMLList]) -> DMLList:
    total = reduce(_sum, models)
    return DMLList((multiply(entry, 1 / len(models)) for entry in total), total.names)


class _Training:
    """A server and its workers. In a round, each worker goes through some batches and reports to the server."""

    def __init__(
        self, gradients: Callable[[DMLList, Rows], DMLList], update: Callable[..., DMLList], batch: int, average: bool
    ) -> None:
        self._gradients = gradients
        self._update = update
        self._batch = batch
        self._average = average

    def report(self, model: DMLList, rows: Rows) -> DMLList:
        """What a worker sends after these rows: its own model when averaging, and otherwise its summed gradients."""
        total = None
        for first in range(0, len(rows), self._batch):
            gradients = self._gradients(model, rows[first : first + self._batch])
            if self._average or first + self._batch < len(rows):
                model = self._update(model, gradients)
            if not self._average:
                total = gradients if total is None else _sum(total, gradients)
        return model if total is None else total

    def absorb(self, model: DMLList, reports: Sequence[DMLList]) -> DMLList:
        return _mean(reports) if self._average else self._update(model, reduce(_sum, reports))


@builtin("paramserv", effect=Effect.WORLD)
def paramserv(
    scope: Scope,
    model: DMLList,
    *,
    features: Matrix,
    labels: Matrix,
    upd: str,
    agg: str,
    epochs: int,
    val_features: Matrix | None = None,
    val_labels: Matrix | None = None,
    val: str | None = None,
    mode: str = "LOCAL",
    utype: str = "ASP",
    freq: str = "EPOCH",
    batchsize: int = 64,
    k: int | None = None,
    scheme: str = "DISJOINT_CONTIGUOUS",
    hyperparams: DMLList = NO_HYPERPARAMETERS,
    nbatches: int = 1,
    modelAvg: bool = False,
    num_backup_workers: int = 1,
    seed: int | None = None,
    checkpointing: str = "NONE",
    runtime_balancing: str = "NONE",
    weighting: bool = False,
    he: bool = False,
) -> DMLList:
    """Trains a list of matrices with k workers (one for each processor by default) that share out the rows.

    `upd(model, hyperparams, features, labels)` gives a batch's gradients, `agg(model, hyperparams, gradients)` gives
    the next model, and `val(model, hyperparams, val_features, val_labels)` is called after each epoch.
    Workers report after each "BATCH", "EPOCH" or "NBATCHES" (freq). The server applies their reports one by one
    (utype "ASP"), adds them up ("BSP"), or adds up all but those of num_backup_workers, who take turns ("SBP").
    With modelAvg it averages their models instead. The last four parameters mean nothing on one machine.
    """
    if mode == "FEDERATED":
        raise DMLError("paramserv cannot run federated", hint='mode="LOCAL" trains on matrices held here')
    _require_choice("mode", mode, "LOCAL", "REMOTE_SPARK")
    _require_choice("utype", utype, "ASP", "BSP", "SBP")
    _require_choice("freq", freq, "BATCH", "EPOCH", "NBATCHES")
    _require_choice("scheme", scheme, *SCHEMES)
    workers = (os.cpu_count() or 1) if k is None else k
    _require_positive(epochs=epochs, batchsize=batchsize, k=workers, nbatches=nbatches)
    if modelAvg and utype == "ASP":
        raise DMLError("paramserv cannot average the models of workers that never wait", hint='use utype="BSP"')
    if not features.shape[0] or features.shape[0] != labels.shape[0]:
        raise DMLError(
            f"paramserv needs features and labels with the same rows, and at least one, "
            f"not {describe(features)} and {describe(labels)}"
        )
    shares = _partition(features.shape[0], workers, scheme, seed)
    backups = num_backup_workers if utype == "SBP" else 0
    if not 0 <= backups < len(shares):
        raise DMLError(f"num_backup_workers must leave a worker: it can be from 0 to {len(shares) - 1}, not {backups}")

    fixed = {"hyperparams": hyperparams}
    gradients = _giving_list(_callback(scope, upd, ("model", "features", "labels"), fixed), upd)
    update = _giving_list(_callback(scope, agg, ("model", "gradients"), fixed), agg)
    validate = None
    if val is not None and val_features is not None and val_labels is not None:
        validate = _callback(scope, val, ("model",), {**fixed, "val_features": val_features, "val_labels": val_labels})
    training = _Training(
        lambda model, rows: gradients(model, _take(features, rows), _take(labels, rows)), update, batchsize, modelAvg
    )

    longest = len(shares[0])
    per_round = {"BATCH": batchsize, "NBATCHES": nbatches * batchsize, "EPOCH": longest}[freq]
    last_seen = [model] * len(shares)
    for epoch in range(epochs):
        for number, first in enumerate(range(0, longest, per_round)):
            due = [share[first : first + per_round] for share in shares if first < len(share)]
            if utype == "ASP":
                for worker, rows in enumerate(due):
                    model = last_seen[worker] = training.absorb(model, [training.report(last_seen[worker], rows)])
            else:
                heard = len(shares) - backups
                awaited = [rows for worker, rows in enumerate(due) if (worker + epoch + number) % len(due) < heard]
                model = training.absorb(model, [training.report(model, rows) for rows in awaited])
        if validate:
            validate(model)
    return model
