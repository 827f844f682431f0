"""A frozen network with tuned logistic regression, validated by patient, on every core and with no texbench code.

python benchmarks/peer_probe.py MANIFEST [--model NAME] [--folds N]
"""

import argparse
import csv
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed, parallel_config
from PIL import Image
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, log_loss, roc_auc_score
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

DINOV2, RESNET = "facebook/dinov2-small", "microsoft/resnet-50"
#: Both networks were trained on this size, and with ImageNet's mean and standard deviation.
SIDE, MEAN, DEVIATION = 224, np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
BATCH, INNER_FOLDS = 16, 5
C_VALUES = (1e-4, 1e-3, 1e-2, 1e-1, 1, 10)


def embeddings(images: Iterable[np.ndarray], model: str) -> np.ndarray:
    """The pooled output for each 8-bit RGB image."""
    import torch
    from transformers import AutoModel

    network, pooled = AutoModel.from_pretrained(model).eval().to(memory_format=torch.channels_last), []
    resized = (np.asarray(Image.fromarray(image).resize((SIDE, SIDE), Image.Resampling.BICUBIC)) for image in images)
    while batch := list(islice(resized, BATCH)):
        pixels = (np.array(batch, np.float32) / 255 - MEAN) / DEVIATION
        with torch.inference_mode():
            output = network(pixel_values=torch.from_numpy(pixels).permute(0, 3, 1, 2))
        pooled.append(output.pooler_output.flatten(1).numpy().copy())
    return np.concatenate(pooled)


def held_out_probabilities(
    features: np.ndarray, labels: np.ndarray, patients: np.ndarray, folds: np.ndarray, tuned: bool = True
) -> np.ndarray:
    """By (C, row, class): for the one C that each fold chooses, or for them all. `folds` has each row's fold."""
    held_out = [folds == fold for fold in np.unique(folds)]
    with parallel_config("loky", inner_max_num_threads=1):
        found = Parallel(-1)(delayed(_outer_fold)(features, labels, patients, test, tuned) for test in held_out)
    probabilities = np.empty((len(found[0]), len(labels), labels.max() + 1))
    for test, own in zip(held_out, found, strict=True):
        probabilities[:, test] = own
    return probabilities


def _outer_fold(
    features: np.ndarray, labels: np.ndarray, patients: np.ndarray, test: np.ndarray, tuned: bool
) -> np.ndarray:
    vectors = _in_span(StandardScaler().fit(features[~test]).transform(features), ~test)
    train, classes = vectors[~test], labels.max() + 1
    path = [_best_c(train, labels[~test], patients[~test], classes)] if tuned else C_VALUES
    return _along_path(train, labels[~test], vectors[test], classes, path)


def _best_c(train: np.ndarray, labels: np.ndarray, patients: np.ndarray, classes: int) -> float:
    """By the class-weighted log loss on patient-wise inner folds."""
    inner = np.empty((len(C_VALUES), len(train), classes), np.float32)
    for fitting, scored in GroupKFold(min(INNER_FOLDS, len(set(patients)))).split(train, groups=patients):
        inner[:, scored] = _along_path(train[fitting], labels[fitting], train[scored], classes, C_VALUES)
    weights = compute_sample_weight("balanced", labels)
    return C_VALUES[np.argmin([log_loss(labels, own, sample_weight=weights, labels=range(classes)) for own in inner])]


def _in_span(vectors: np.ndarray, train: np.ndarray) -> np.ndarray:
    """The weights lie in the span of the training rows, so this shortens the vectors and changes no prediction."""
    return vectors @ np.linalg.qr(vectors[train].T)[0] if train.sum() < vectors.shape[1] else vectors


def _along_path(
    train: np.ndarray, labels: np.ndarray, new: np.ndarray, classes: int, path: Iterable[float]
) -> np.ndarray:
    """Probabilities by (C, new row, class). Each fit starts from the one before."""
    classifier, found = LogisticRegression(class_weight="balanced", warm_start=True, max_iter=1000), []
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for c in path:
            classifier.set_params(C=c).fit(train, labels)
            found.append(classifier.predict_proba(new) @ np.eye(classes, dtype=new.dtype)[classifier.classes_])
    return np.array(found, np.float32)


def main() -> None:

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path, help="A CSV file with path, label and patient.")
    parser.add_argument("--model", default=DINOV2, choices=[DINOV2, RESNET])
    parser.add_argument("--folds", type=int, help="Default: one for each patient.")
    options = parser.parse_args()
    rows = list(csv.DictReader(options.manifest.read_text(encoding="utf-8-sig").splitlines()))
    labels, patients = (np.unique([row[name] for row in rows], return_inverse=True)[1] for name in ("label", "patient"))
    images = (np.asarray(Image.open(options.manifest.parent / row["path"]).convert("RGB")) for row in rows)
    folds = patients % options.folds if options.folds else patients
    [probabilities] = held_out_probabilities(embeddings(images, options.model), labels, patients, folds)
    auc = np.mean([roc_auc_score(labels == label, scores) for label, scores in enumerate(probabilities.T)])
    print(f"balanced accuracy {balanced_accuracy_score(labels, probabilities.argmax(axis=1)):.1%}, AUC {auc:.1%}")


if __name__ == "__main__":
    main()
