"""Kernel ridge and fusion, with every fold of both loops fitted anew."""

import numpy as np
from scipy.optimize import nnls
from scipy.spatial.distance import cdist

PENALTIES = (30, 3, 0.3, 0.03, 0.003)


def kernel(blocks, training):
    """Between all rows, with its constants from the training rows."""
    roots = np.sqrt(np.hstack([counts / np.maximum(counts.sum(axis=1, keepdims=True), 1) for counts in blocks]))
    matrix = np.exp(-cdist(roots, roots, "sqeuclidean") / (4 * roots[training].var(axis=0).sum()))
    return matrix / (1 - matrix[np.ix_(training, training)].mean())


def lifts(matrix, targets, training, scored, penalty):
    ones = np.ones((len(training), 1))
    system = np.block([[matrix[np.ix_(training, training)] + penalty * np.eye(len(training)), ones], [ones.T, 0]])
    solution = np.linalg.solve(system, np.vstack([targets[training], 0 * targets[:1]]))
    return matrix[np.ix_(scored, training)] @ solution[:-1] + solution[-1] - targets[training].mean(axis=0)


def fused_fold(matrices, labels, classes, training, scored, units, patients):
    """The scores of the `scored` rows, each member's penalty, and its weight."""
    targets = np.eye(classes)[labels]
    sizes = targets[training].sum(axis=0)
    weights = 1 / (sizes[labels[training]] * np.count_nonzero(sizes))
    emphasis = 1 if classes == 2 else np.where(sizes > 0, len(training) / np.maximum(sizes, 1), 0)
    truth = (targets[training] * classes - 1) / np.sqrt(classes - 1)

    def standardised(inner, outer):
        centre = weights @ inner
        spread = np.sqrt((weights @ (inner - centre) ** 2).mean())
        return (inner - centre) / spread, (outer - centre) / spread

    def trial(matrix, penalty):
        inner = np.zeros(targets.shape)
        for unit in set(units[training]):
            left_out = units[training] == unit
            inner[training[left_out]] = lifts(matrix, targets, training[~left_out], training[left_out], penalty)
        outer = lifts(matrix, targets, training, scored, penalty)
        return *standardised(inner[training] * emphasis, outer * emphasis), penalty

    def merit(found):
        return (weights @ (found[0] * truth)).sum()

    members = [max((trial(matrix, penalty) for penalty in PENALTIES), key=merit) for matrix in matrices]
    inner, outer, penalties = map(np.array, zip(*members, strict=True))
    roots, pull = np.sqrt(weights / classes)[:, None], np.sqrt(10 / len(set(patients[training])))
    design = np.vstack([(inner * roots).reshape(len(inner), -1).T, pull * np.eye(len(inner))])
    shares = nnls(design, np.r_[(truth * roots).ravel(), np.full(len(inner), pull * 0.5 / len(inner))])[0]
    shares = shares / shares.sum() if shares.any() else np.full(len(inner), 1 / len(inner))
    scores = standardised(np.tensordot(shares, inner, 1), np.tensordot(shares, outer, 1))[1]
    return scores, penalties.tolist(), shares
