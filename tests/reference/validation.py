"""kNN, forward selection and the two modes, fold by fold, in Python integers and fractions."""

from collections import Counter
from fractions import Fraction


class PlainKnn:
    def __init__(self, blocks, labels, votes="balanced", ks=range(1, 26), criterion="balanced_accuracy", max_blocks=10):
        self.labels, self.votes, self.ks = list(map(int, labels)), votes, ks
        self.criterion, self.max_blocks = criterion, max_blocks
        shares = [[[count * 2**24 // max(sum(row), 1) for count in row] for row in each.tolist()] for each in blocks]
        self.similarity = [[[sum(map(min, a, b)) for b in block] for a in block] for block in shares]

    def nearest(self, query, training, subset):
        """Each training row with its similarity, nearest first."""
        pairs = [(row, sum(self.similarity[block][query][row] for block in subset)) for row in training]
        return sorted(pairs, key=lambda pair: (-pair[1], pair[0]))

    def vote(self, nearest, k):
        """The winning class, and each class's share of the votes."""
        sizes, voters = Counter(self.labels[row] for row, _ in nearest), [self.labels[row] for row, _ in nearest[:k]]
        votes, heads = dict.fromkeys(voters, 0), Counter(voters if self.votes == "weighted" else [])
        for row, similarity in nearest[:k]:
            weight = similarity - nearest[: k + 1][-1][1] if self.votes == "weighted" else 1
            votes[self.labels[row]] += Fraction(weight, 1 if self.votes == "majority" else sizes[self.labels[row]])
        winner = max(voters, key=lambda label: (votes[label], heads[label]))
        votes = votes if any(votes.values()) else heads
        return winner, {label: each / sum(votes.values()) for label, each in votes.items()}

    def score(self, rows, predicted):
        hits = [(self.labels[row], self.labels[row] == label) for row, label in zip(rows, predicted, strict=True)]
        if self.criterion == "accuracy":
            return Fraction(sum(hit for _, hit in hits), len(hits))
        sizes = Counter(label for label, _ in hits)
        return sum(Fraction(hit, sizes[label]) for label, hit in hits) / len(sizes)

    def tune(self, rows, units, subset):
        """The best score and its k, when each unit is left out in turn."""
        lists = [self.nearest(query, [row for row in rows if units[row] != units[query]], subset) for query in rows]
        ks = [min(k, *map(len, lists)) for k in self.ks]
        scores = [self.score(rows, [self.vote(nearest, k)[0] for nearest in lists]) for k in ks]
        return max(scores), ks[scores.index(max(scores))]

    def select(self, rows, units):
        """Blocks, k and the score."""
        everything = tuple(range(len(self.similarity)))
        if self.max_blocks is None:
            return everything, *self.tune(rows, units, everything)[::-1]
        chosen, best_k, best = (), None, -1
        while len(chosen) < min(self.max_blocks, len(everything)):
            trials = [((*chosen, b), *self.tune(rows, units, (*chosen, b))) for b in everything if b not in chosen]
            subset, score, k = max(trials, key=lambda trial: trial[1])
            if score <= best:
                break
            chosen, best_k, best = subset, k, score
        return chosen, best_k, best

    def cross_validate(self, folds, inner_units):
        """Each fold's model, and each row's vote. Without inner units, in outer mode."""
        rows, models, votes = range(len(folds)), [], {}
        shared = self.select(rows, folds) if inner_units is None else None
        for fold in range(max(folds) + 1):
            training = [row for row in rows if folds[row] != fold]
            subset, k, _ = model = shared or self.select(training, inner_units)
            models.append(model)
            votes |= {row: self.vote(self.nearest(row, training, subset), k) for row in rows if folds[row] == fold}
        return models, [votes[row] for row in rows]
