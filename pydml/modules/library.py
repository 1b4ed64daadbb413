"""What pydml knows about SystemDS's DML library without having it: its names, and its errata."""

import os
import sys

VERSION = "3.4.0"

BUILTIN_NAMES = """
abstain adasyn als alsCG alsDS alsPredict alsTopkPredict ampute apply_pipeline arima auc autoencoder_2layer bandit
bivar components confusionMatrix cooccurrenceMatrix cor correctTypos correctTyposApply cox cspline csplineCG csplineDS
cvlm dbscan dbscanApply decisionTree decisionTreePredict dedup deepWalk denialConstraints differenceStatistics
discoverFD dist dmv ema executePipeline f1Score fdr ffPredict ffTrain fit_pipeline fixInvalidLengths
fixInvalidLengthsApply flattenQuantile frameSort frequencyEncode frequencyEncodeApply garch gaussianClassifier
getAccuracy glm glmPredict glove gmm gmmPredict gnmf gridSearch hospitalResidencyMatch hyperband img_brightness
img_brightness_linearized img_crop img_crop_linearized img_cutout img_cutout_linearized img_invert
img_invert_linearized img_mirror img_mirror_linearized img_posterize img_posterize_linearized img_rotate
img_rotate_linearized img_sample_pairing img_sample_pairing_linearized img_shear img_shear_linearized img_transform
img_transform_linearized img_translate img_translate_linearized impurityMeasures imputeByFD imputeByFDApply
imputeByKNN imputeByMean imputeByMeanApply imputeByMedian imputeByMedianApply imputeByMode imputeByModeApply
incSliceLine independentSubnetTrain intersect km kmeans kmeansPredict knn knnbf knnGraph l2svm l2svmPredict lasso
lenetPredict lenetTrain lm lmCG lmDS lmPredict lmPredictStats logSumExp mae mape matrixProfile mcc mdedup mice
miceApply mse msmape msvm msvmPredict multiLogReg multiLogRegPredict na_locf naiveBayes naiveBayesPredict normalize
normalizeApply nrmse outlier outlierByArima outlierByIQR outlierByIQRApply outlierBySd outlierBySdApply pageRank pca
pcaInverse pcaTransform pnmf ppca psnr quantizeByCluster raGroupby raJoin randomForest randomForestPredict raSelection
rmse scale scaleApply scaleMinMax scaleRobust scaleRobustApply selectByVarThresh ses setdiff shapExplainer sherlock
sherlockPredict shortestPath sigmoid skewness slicefinder sliceLine sliceLineDebug sliceLineExtract smape smote
softmax split splitBalanced sqrtMatrix stableMarriage statsNA steplm stratstats symmetricDifference tomeklink toOneHot
topk_cleaning tSNE underSampling union univar vectorToCsv wer winsorize winsorizeApply WoE WoEApply xgboost
xgboostPredictClassification xgboostPredictRegression
""".split()  # noqa: SIM905 - a list of strings would take two hundred lines

# These files lean on faults of SystemDS.
ERRATA = {
    # It rewrites the first as the second, although they differ for NaN.
    "imputeByMode.dml": [("(X[, i] < 1)==0", "X[, i] >= 1")],
    # It skips stray characters.
    "sliceLineExtract.dml": [("nrow(TK)).\n", "nrow(TK))\n")],
    # It lets batch normalisation run with the wrong number of channels: here, those of the stage before.
    "mbconv.dml": [
        ("(conv_out, Gamma_depth, Beta_depth, filter_expansion,", "(conv_out, Gamma_out, Beta_out, Fout,"),
        ("BNMode, EmaMean_depth, EmaVar_depth,", "BNMode, EmaMean_out, EmaVar_out,"),
    ],
    # It does not always convert an argument to its declared type, which would make any number of folds 1.
    "enumerateLogical.dml": [("Boolean cvk=3", "Integer cvk=3")],
    # It keeps named lists in hash order.
    "hyperband.dml": [("tol=as.scalar(args[1])", 'tol=as.scalar(args["tol"])'), ("(args[2])", '(args["reg"])')],
}


def is_theirs(text: str) -> bool:
    """A user's own file may have the name of one with errata."""
    return "Licensed to the Apache Software Foundation" in text[:1000]


def corrected(path: str, text: str) -> str:
    for wrong, right in ERRATA.get(os.path.basename(path), ()):
        text = text.replace(wrong, right)
    return text


def installed_jar() -> str | None:
    """The jar of the `systemds` package, found without importing that."""
    from importlib.machinery import PathFinder

    package = PathFinder.find_spec("systemds")
    folders = (package and package.submodule_search_locations) or ()
    return next((jar for folder in folders if os.path.isfile(jar := os.path.join(folder, "SystemDS.jar"))), None)


def install_hint() -> str:
    return f"install it (it needs no Java) with: {sys.executable} -m pip install systemds=={VERSION}"
