"""The jar's example networks and its search for cleaning pipelines, on small made-up data."""

import numpy as np
import pytest
from conformance import run_command

pytestmark = pytest.mark.usefixtures("jar")

DATA = "X = rand(rows=8, cols=64, seed=1); Y = table(seq(1, 8), seq(0, 7) %% 3 + 1)"
WEIGHTS = "W1, b1, W2, b2, W3, b3, W4, b4"
LENET = f"[{WEIGHTS}] = net::train(X, Y, X, Y, 1, 8, 8, %s); P = net::predict(X, 1, 8, 8, {WEIGHTS})"


def last_number(text):
    status, out, errors = run_command("-s", text, "-seed", 1)
    assert status == 0, errors
    return float(out.split()[-1])


@pytest.mark.parametrize(
    ("file", "training"),
    [
        ("mnist_softmax", "[W, b] = net::train(X, Y, X, Y, 1); P = net::predict(X, W, b)"),
        ("mnist_lenet", LENET % "25"),
        ("mnist_lenet_distrib_sgd", LENET % "2, 2, 15"),
        (
            "efficientNet",
            """model = net::netTrain(net::initNetwork(1, 3, 1), X, 1, 8, 8, Y, 12, 8, 0.025, 1, FALSE)
            P = net::netPredict(X, model, 1, 8, 8)""",
        ),
    ],
    ids=lambda text: text.split()[0].strip("[,"),
)
def test_an_example_learns(file, training):
    loss = last_number(f'source("nn/examples/{file}.dml") as net\n{DATA}\n{training}\nprint(-sum(Y * log(P)) / 8)')
    assert loss < 0.9 * np.log(3)


def test_resnet_has_the_gradient_of_its_output():
    ratio = last_number("""
        source("nn/networks/resnet18.dml") as net
        X = rand(rows=3, cols=3072, seed=1); step = 1e-8 * rand(rows=3, cols=3072, pdf="normal", seed=2)
        weights = rand(rows=3, cols=4, min=-1, max=1, seed=3)
        [model, averages] = net::init(4, 1)
        [moved, unused, cache, statistics] = net::forward(X + step, 32, 32, model, "train", averages)
        [out, unused, cache, statistics] = net::forward(X, 32, 32, model, "train", averages)
        [dX, gradients] = net::backward(weights, cache, model, statistics)
        print(sum(dX * step) / sum(weights * (moved - out)))""")
    assert ratio == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("cv", ["FALSE", "TRUE"])
def test_topk_cleaning_finds_a_pipeline_that_helps(tmp_path, cv):
    stages = "ED,MVI,OTLR,EC,SCALE,CI,DUMMY,DIM\n" + ",imputeByMean,winsorize,,scale,scale,,\n" * 2
    (tmp_path / "primitives.csv").write_text(stages)
    gain = last_number(f"""
        fit = function(Matrix[Double] X, Matrix[Double] Y, Matrix[Double] Xtest, Matrix[Double] Ytest,
            Matrix[Double] Xorig, Matrix[Double] evalFunHp) return (Matrix[Double] output) {{
          B = lm(X=replace(target=X, pattern=NaN, replacement=0), y=Y, icpt=1, reg=1e-3, verbose=FALSE)
          guess = cbind(replace(target=Xtest, pattern=NaN, replacement=0), matrix(1, nrow(Xtest), 1)) %*% B
          output = cbind(as.matrix(100 * mean((guess > 1.5) == (Ytest > 1.5))), evalFunHp)
        }}
        X = rand(rows=90, cols=3, min=1, max=9, seed=1); y = 1 + (X[, 1] + X[, 2] > 10)
        X[2, 1] = 800; X[9, 2] = -600; X[42, 1] = 700; X[49, 2] = -900; X[5, 3] = NaN
        F = as.frame(cbind(X, y))
        operators = frame([
          "winsorizeApply", "winsorize", "2", "0", "0", "0", "1", "0", "0.1", "0.9", "0", "0",
          "FP", "FP", "0.05", "0.1", "0.9", "0.95",
          "imputeByMeanApply", "imputeByMean", "0", "1", "0", "0", "0", "2", "0", "0", "0", "0",
          "0", "0", "0", "0", "0", "0",
          "dummycodingApply", "dummycoding", "0", "1", "0", "0", "0", "2", "0", "0", "0", "0",
          "0", "0", "0", "0", "0", "0",
          "pca_predict", "pca", "3", "0", "0", "0", "0", "2", "2", "1", "0", "0", "0", "0", "0", "0", "0", "0",
          "scaleApply", "scale", "2", "0", "0", "0", "0", "0", "1", "0", "0", "0",
          "BOOL", "BOOL", "0", "1", "0", "1"], rows=5, cols=18)
        [pipelines, settings, scores, dirty] = topk_cleaning(dataTrain=F[1:60, ], dataTest=F[61:90, ],
          primitives=read("primitives.csv", data_type="frame", header=TRUE), parameters=operators,
          evaluationFunc="fit", evalFunHp=as.matrix(1), topK=2, resource_val=3, max_iter=6, cv={cv}, seed=1)
        print(max(scores) - dirty)""")
    assert gain > 10
