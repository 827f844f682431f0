"""The compiled loops of the kNN selection engine.

Three facts make nested selection cheap. Similarity adds over blocks, so a candidate costs one addition for each
pair of rows. Folds that have chosen the same blocks share one neighbour list, and a fold changes a query's vote
only if it holds out one of those neighbours. And one pass along a list scores every k, as the bits of a mask, for
many such folds at once.
"""

from typing import NamedTuple

import numpy as np

from texbench.arrays import Array, aligned_zeros
from texbench.jit import helper, kernel
from texbench.simd import (
    MASK_LANES,
    at_most,
    count_bits,
    differs,
    first_bit,
    highest,
    lanes,
    load,
    lowest,
    mask_at_least,
    mask_zeros,
    maximum,
    minimum,
    store,
    working_zeros,
)

SHORTLIST = 2 * MASK_LANES
#: More than twice any head count, which therefore decides only votes that are tied.
_OUTWEIGHS_HEADS = 4 * MASK_LANES
#: So many folds vote sooner one by one than as a vector.
_FEW_FOLDS = 6


class Rows(NamedTuple):
    labels: Array
    units: Array
    held_out_by: Array
    #: Training rows by (fold, class).
    sizes: Array
    #: Whether votes are divided by class size, and whether they are weighted by nearness.
    balanced: bool
    weighted: bool


class Step(NamedTuple):
    """One step of selection. A branch is the folds that have chosen the same blocks so far.

    A group is the folds of a branch that also weigh their votes alike.
    """

    chosen: Array
    candidates: Array
    #: The branch's fold if it has only one, else -1.
    only_fold: Array
    #: How many neighbours each branch lists: k, and some spares for those that a fold holds out.
    depth: Array
    #: The most rows that one of the branch's folds holds out, where they are not barred from the start.
    most_held_out: Array
    #: Groups are numbered by branch; branch b has those from first_group[b] up to first_group[b + 1].
    first_group: Array
    group_sizes: Array
    #: -1 for a fold that has finished, and in an extra last item, for rows that no fold holds out.
    branch_of_fold: Array
    group_of_fold: Array


class Shortlist(NamedTuple):
    """Every row's similarity, and the few rows from which neighbours are sorted."""

    totals: Array
    values: Array
    columns: Array
    taken: Array


class Scratch(NamedTuple):
    """One thread's working memory."""

    #: Rows of similarities: ALLOWED is 0 or `barred`, BASE adds the chosen blocks, FOLD_BASE bars a fold.
    sums: Array
    barred: int
    nothing: Array
    shortlist: Shortlist
    #: A neighbour list, its classes and similarities, and those that one fold keeps.
    neighbours: Array
    voters: Array
    nearness: Array
    kept: Array
    kept_nearness: Array
    #: Class sizes: for the current vote, of the query's unit, and of that unit's part in each fold.
    #: The last column of `overlap` says for which query, counted from 1, the row holds.
    sizes: Array
    unit_sizes: Array
    overlap: Array
    #: Folds whose vote may differ from their group's, and when each was last seen. The last item is now.
    touched: Array
    visit: Array
    #: One branch's touched folds, each once, and their class sizes by (class, place in that list).
    affected: Array
    affected_sizes: Array
    #: Their masks of lost votes, and of the bit after their last voter's.
    affected_wrong: Array
    affected_ends: Array
    #: Each group's mask of lost votes.
    wrong: Array


ALLOWED, BASE, FOLD_BASE = range(3)


def new_scratch(rows: Rows, width: int, blocks: int) -> Scratch:
    # 128 blocks of 2^24 overflow 32 bits.
    wide = np.int32 if blocks < 128 else np.int64
    folds, classes = rows.sizes.shape
    sums = aligned_zeros((3, width), wide)
    sums[:, len(rows.labels) :] = barred = int(np.iinfo(wide).min)
    return Scratch(
        sums=sums,
        barred=barred,
        nothing=aligned_zeros((width,), np.int32),
        shortlist=Shortlist(
            totals=aligned_zeros((width,), wide),
            values=aligned_zeros((SHORTLIST,), wide),
            columns=np.zeros(SHORTLIST, np.int32),
            taken=np.zeros(SHORTLIST, np.uint8),
        ),
        neighbours=np.zeros(SHORTLIST, np.int32),
        voters=np.zeros(SHORTLIST, np.int32),
        nearness=np.zeros(SHORTLIST, np.int64),
        kept=np.zeros(SHORTLIST, np.int32),
        kept_nearness=np.zeros(SHORTLIST, np.int64),
        sizes=np.ones(classes, np.int64),
        unit_sizes=np.zeros(classes, np.int64),
        overlap=np.zeros((folds, classes + 1), np.int64),
        touched=np.zeros(folds + SHORTLIST, np.int64),
        visit=np.zeros(folds + 1, np.int64),
        affected=np.zeros(folds + MASK_LANES, np.int64),
        affected_sizes=np.ones((classes, folds + MASK_LANES), np.int64),
        affected_wrong=np.zeros(folds + MASK_LANES, np.int64),
        affected_ends=np.zeros(folds + MASK_LANES, np.int64),
        wrong=np.zeros(folds, np.int64),
    )


@kernel
def add_intersections(queries: Array, references: Array, block: int, out: Array) -> None:
    """out[q, block, r] += the sum over bins of min(queries[q, bin], references[bin, r]).

    >>> references, out = np.zeros((2, MASK_LANES), np.int32), np.zeros((1, 1, MASK_LANES), np.int32)
    >>> references[:, :2] = [[1, 4], [3, 0]]
    >>> add_intersections(np.array([[2, 2]], np.int32), references, 0, out)
    >>> out[0, 0, :2].tolist()
    [3, 2]
    """
    like = working_zeros(references)
    for at in range(0, references.shape[1], lanes(like)):
        for query in range(len(queries)):
            total = load(out[query, block], at, like)
            for index in range(len(references)):
                total = total + minimum(load(references[index], at, like), queries[query, index])
            store(out[query, block], at, total)


@kernel
def gather_rows(similarities: Array, rows: Array, columns: Array, out: Array) -> None:
    for row in range(len(rows)):
        for block in range(out.shape[1]):
            source, target = similarities[rows[row], block], out[row, block]
            for column in range(len(columns)):
                target[column] = source[np.uint64(columns[column])]


@helper
def _sort_shortlist(length: int, shortlist: Shortlist, out: Array) -> None:
    # An item's place is the number of greater ones, which takes no branch. Ties stay in the order they came.
    values, taken = shortlist.values, shortlist.taken
    like = working_zeros(values)
    first = load(values, 0, like)
    store(taken, 0, mask_zeros(taken))
    store(taken, MASK_LANES, mask_zeros(taken))
    for item in range(length):
        place = count_bits(mask_at_least(first, values[item] + 1))
        for at in range(lanes(like), length, lanes(like)):
            place += count_bits(mask_at_least(load(values, at, like), values[item] + 1))
        out[np.uint64(place + taken[place])] = shortlist.columns[item]
        taken[place] += 1


@helper
def _clear_shortlist(values: Array) -> None:
    store(values, 0, mask_zeros(values) - 1)
    store(values, MASK_LANES, mask_zeros(values) - 1)


@kernel
def _nearest(base: Array, added: Array, depth: int, shortlist: Shortlist, out: Array) -> int:
    """List the columns with the highest base + added, nearest first, and return how many.

    Negative sums are barred. The list has at least `depth` items, or else all that there are.
    """
    totals, values, columns = shortlist.totals, shortlist.values, shortlist.columns
    like = mask_zeros(base)
    peaks = like - 1
    for at in range(0, len(base), MASK_LANES):
        total = load(base, at, like) + load(added, at, like)
        store(totals, at, total)
        peaks = maximum(peaks, total)
    # Any level that `depth` of the lanes' peaks reach lets through every neighbour, and few other columns.
    level = np.int64(max(lowest(peaks), 0))
    stride = highest(peaks) - level
    for _ in range(7):
        stride >>= 1
        level += stride if stride > 0 and count_bits(mask_at_least(peaks, level + stride)) >= depth else 0
    _clear_shortlist(values)
    length = 0
    for at in range(0, len(base), MASK_LANES):
        if length > MASK_LANES:
            _sort_shortlist(length, shortlist, out)
            _clear_shortlist(values)
            for item in range(depth):
                columns[item], values[item] = out[item], totals[out[item]]
            length, level = depth, values[depth - 1] + 1
        passed = mask_at_least(load(totals, at, like), level)
        while passed:
            column = np.uint64(at + first_bit(passed))
            columns[np.uint64(length)], values[np.uint64(length)] = column, totals[column]
            length += 1
            passed &= passed - 1
    _sort_shortlist(length, shortlist, out)
    return length


@helper
def _loses(label: int, voters: Array, nearness: Array, length: int, sizes: Array, weighted: bool) -> int:
    """A mask whose bit k - 1 says that `label` does not win the vote of the first k of `length` listed rows."""
    lost = 0
    for rival in range(len(sizes)):
        if rival == label:
            continue
        # The odd start settles ties in favour of the nearer class.
        heads, lead, total = -1, 0, 0
        for place in range(length):
            if voters[place] == label or voters[place] == rival:
                heads = 1 if voters[place] == label else -1
                break
        # Votes are divided by class size; cross-multiplied, that is exact.
        gain, loss = _OUTWEIGHS_HEADS * sizes[rival], -_OUTWEIGHS_HEADS * sizes[label]
        for place in range(length):
            ours, theirs = voters[place] == label, voters[place] == rival
            lead += (gain if ours else 0) + (loss if theirs else 0)
            if weighted:
                # One more voter adds the step down to the next row to the weight of every voter so far.
                total += lead * (nearness[place] - nearness[np.uint64(min(place + 1, length - 1))])
                heads += (2 if ours else 0) - (2 if theirs else 0)
            lost |= (((total if weighted else lead) + heads) >> 63) & (1 << place)
    return lost


@helper
def _read_list(listed: Array, length: int, rows: Rows, scratch: Scratch, voters: Array, nearness: Array) -> None:
    """The classes and similarities of the rows that `_nearest` has just listed."""
    totals = scratch.shortlist.totals
    for place in range(length):
        row = np.uint64(listed[place])
        voters[place], nearness[place] = rows.labels[row], totals[row]


@helper
def _any(marks: Array) -> bool:
    count = 0
    for index in range(len(marks)):
        count += marks[index]
    return count > 0


@helper
def _add_bits(mask: int, amount: int, counts: Array) -> None:
    while mask:
        counts[np.uint64(first_bit(mask))] += amount
        mask &= mask - 1


@helper
def _add_blocks(start: Array, similarities: Array, chosen: Array, out: Array) -> None:
    like = mask_zeros(out)
    for at in range(0, len(out), MASK_LANES):
        total = load(start, at, like)
        for block in range(len(chosen)):
            if chosen[block]:
                total = total + load(similarities[block], at, like)
        store(out, at, total)


@helper
def _bar(start: Array, keys: Array, key: int, barred: int, out: Array) -> None:
    for column in range(len(keys)):
        out[column] = barred if keys[column] == key else start[column]


@helper
def _leave_out_unit(query: int, rows: Rows, scratch: Scratch) -> int:
    """Bar the query's unit, and list in `touched` the folds that hold out part of it. Returns how many."""
    allowed, touched = scratch.sums[ALLOWED], 0
    for label in range(len(scratch.unit_sizes)):
        scratch.unit_sizes[label] = 0
    for row in range(len(rows.units)):
        allowed[row] = 0
        if rows.units[row] == rows.units[query]:
            allowed[row] = scratch.barred
            scratch.unit_sizes[rows.labels[row]] += 1
            fold = rows.held_out_by[row]
            if fold >= 0 and (rows.balanced or row == query):
                if scratch.overlap[fold, -1] != query + 1:
                    for label in range(len(scratch.unit_sizes)):
                        scratch.overlap[fold, label] = 0
                    scratch.overlap[fold, -1] = query + 1
                    scratch.touched[touched] = fold
                    touched += 1
                scratch.overlap[fold, rows.labels[row]] += 1
    return touched


@helper
def _set_vote_sizes(training: Array, rows: Rows, scratch: Scratch, fold: int, query: int) -> None:
    """Class sizes of a training set without the query's unit, whose held-out part is gone already."""
    if rows.balanced:
        overlaps = fold >= 0 and scratch.overlap[fold, -1] == query + 1
        for label in range(len(training)):
            gone = scratch.overlap[fold, label] if overlaps else 0
            scratch.sizes[label] = training[label] - scratch.unit_sizes[label] + gone


@helper
def _list_affected(branch: int, touched: Array, query: int, rows: Rows, step: Step, scratch: Scratch) -> int:
    """List the branch's folds among `touched`, each once. Returns how many."""
    visit, count = scratch.visit, 0
    visit[-1] += 1
    for fold in touched:
        if step.branch_of_fold[fold] == branch and visit[fold] != visit[-1]:
            visit[fold], scratch.affected[count] = visit[-1], fold
            if rows.balanced:
                _set_vote_sizes(rows.sizes[fold], rows, scratch, fold, query)
                for label in range(len(scratch.sizes)):
                    scratch.affected_sizes[label, count] = scratch.sizes[label]
            count += 1
    return count


@helper
def _loses_in_affected(label: int, at: int, listed: int, rows: Rows, scratch: Scratch) -> None:
    """`_loses` for a vector of affected folds, each of which passes over the listed rows that it holds out."""
    zero, nearness = working_zeros(scratch.affected), scratch.nearness
    folds, lost, bit = load(scratch.affected, at, zero), zero, zero
    for rival in range(len(scratch.sizes)):
        if rival == label:
            continue
        gain = load(scratch.affected_sizes[rival], at, zero) * _OUTWEIGHS_HEADS
        loss = load(scratch.affected_sizes[label], at, zero) * -_OUTWEIGHS_HEADS
        heads, lead, total, bit = zero, zero, zero, zero + 1
        for place in range(listed):
            kept = differs(folds, rows.held_out_by[np.uint64(scratch.neighbours[place])])
            ours, theirs = kept & -(scratch.voters[place] == label), kept & -(scratch.voters[place] == rival)
            if rows.weighted:
                # This row completes the weights of the voters before it.
                total = total + lead * (nearness[np.uint64(max(place - 1, 0))] - nearness[place])
                lost = lost | (at_most(total + heads, -1) & kept & (bit >> 1))
            lead = lead + (gain & ours) + (loss & theirs)
            # The first voter makes the head count odd, which settles ties in favour of the nearer class.
            head = ((heads + 1) & 1) + 2 * rows.weighted
            heads = heads + (head & ours) - (head & theirs)
            if not rows.weighted:
                lost = lost | (at_most(lead + heads, -1) & kept & bit)
            bit = bit + (bit & kept)
    store(scratch.affected_wrong, at, lost)
    store(scratch.affected_ends, at, bit)


@helper
def _loses_in_fold(
    query: int, fold: int, added: Array, listed: int, depth: int, k: int, rows: Rows, scratch: Scratch
) -> int:
    """The query's vote without the rows that the fold holds out, searching again if too few are left."""
    kept, nearness, length, reach = scratch.kept, scratch.kept_nearness, 0, k + rows.weighted
    for place in range(listed):
        kept[np.uint64(length)], nearness[np.uint64(length)] = scratch.voters[place], scratch.nearness[place]
        length += rows.held_out_by[np.uint64(scratch.neighbours[place])] != fold
    if length < reach and listed >= depth:
        _bar(scratch.sums[BASE], rows.held_out_by, fold, scratch.barred, scratch.sums[FOLD_BASE])
        length = _nearest(scratch.sums[FOLD_BASE], added, reach, scratch.shortlist, kept)
        _read_list(kept, length, rows, scratch, kept, nearness)
    _set_vote_sizes(rows.sizes[fold], rows, scratch, fold, query)
    return _loses(rows.labels[query], kept, nearness, min(length, reach), scratch.sizes, rows.weighted) & (1 << k) - 1


@kernel
def count_errors(
    similarities: Array,
    places: Array,
    queries: Array,
    k: int,
    rows: Rows,
    step: Step,
    scratch: Scratch,
    by_group: Array,
    by_fold: Array,
    hardness: Array,
) -> None:
    """Count the errors of the queries, whose similarities are at `places`, by (group or fold, block, class, k).

    A fold's errors are its group's, plus its own corrections in `by_fold`.
    """
    base, neighbours, voters, touched = scratch.sums[BASE], scratch.neighbours, scratch.voters, scratch.touched
    reach, every_k = k + rows.weighted, (1 << k) - 1
    for index, query in enumerate(queries):
        blocks, label, own_fold = similarities[places[index]], rows.labels[query], rows.held_out_by[query]
        always_touched, searches, mistakes = _leave_out_unit(query, rows, scratch), 0, 0
        for branch in range(len(step.chosen)):
            only_fold, depth = step.only_fold[branch], step.depth[branch]
            if (only_fold >= 0 and only_fold == own_fold) or not _any(step.candidates[branch]):
                continue
            _add_blocks(scratch.sums[ALLOWED], blocks, step.chosen[branch], base)
            if only_fold >= 0:
                _bar(base, rows.held_out_by, only_fold, scratch.barred, base)
            for block in range(len(blocks)):
                if not step.candidates[branch, block]:
                    continue
                listed = _nearest(base, blocks[block], depth, scratch.shortlist, neighbours)
                _read_list(neighbours, listed, rows, scratch, voters, scratch.nearness)
                agreed, length = True, min(listed, reach)
                searches += 1
                for place in range(listed):
                    agreed &= voters[place] == label
                if agreed and listed >= k + step.most_held_out[branch]:
                    continue
                for group in range(step.first_group[branch], step.first_group[branch + 1]):
                    _set_vote_sizes(step.group_sizes[group], rows, scratch, only_fold, query)
                    lost = (
                        0 if agreed else _loses(label, voters, scratch.nearness, length, scratch.sizes, rows.weighted)
                    )
                    scratch.wrong[group] = lost & every_k
                    _add_bits(scratch.wrong[group], 1, by_group[group, block, label])
                mistakes += count_bits(scratch.wrong[step.first_group[branch]])
                if only_fold >= 0:
                    continue
                count = always_touched
                for place in range(length):
                    fold = rows.held_out_by[np.uint64(neighbours[place])]
                    touched[count] = fold
                    count += step.branch_of_fold[fold] == branch
                count = _list_affected(branch, touched[:count], query, rows, step, scratch)
                is_few = count <= _FEW_FOLDS
                for at in range(0, 0 if is_few else count, lanes(working_zeros(scratch.affected))):
                    _loses_in_affected(label, at, min(listed, depth), rows, scratch)
                for place in range(count):
                    fold = scratch.affected[place]
                    wrong, shared = scratch.affected_wrong[place] & every_k, scratch.wrong[step.group_of_fold[fold]]
                    if fold == own_fold:
                        wrong = 0
                    elif is_few or not scratch.affected_ends[place] >> reach:
                        wrong = _loses_in_fold(query, fold, blocks[block], listed, depth, k, rows, scratch)
                    _add_bits(wrong & ~shared, 1, by_fold[fold, block, label])
                    _add_bits(shared & ~wrong, -1, by_fold[fold, block, label])
        if searches:
            hardness[query] = mistakes / searches


@kernel
def vote(
    similarities: Array,
    places: Array,
    folds: Array,
    chosen: Array,
    ks: Array,
    rows: Rows,
    scratch: Scratch,
    neighbours: Array,
    weights: Array,
    winners: Array,
) -> None:
    """Each query's neighbours, their weights and the winning class, among the training rows of its fold."""
    base, voters, nearness = scratch.sums[BASE], scratch.voters, scratch.nearness
    for query in range(len(places)):
        fold = folds[query]
        _add_blocks(scratch.sums[ALLOWED], similarities[places[query]], chosen[fold], base)
        _bar(base, rows.held_out_by, fold, scratch.barred, base)
        reach = ks[fold] + rows.weighted
        listed = min(reach, _nearest(base, scratch.nothing, reach, scratch.shortlist, scratch.neighbours))
        _read_list(scratch.neighbours, listed, rows, scratch, voters, nearness)
        k = min(ks[fold], listed)
        for place in range(k):
            neighbours[query, place] = scratch.neighbours[place]
            weights[query, place] = nearness[place] - nearness[listed - 1] if rows.weighted else 1
        sizes = rows.sizes[fold] if rows.balanced else scratch.sizes
        for label in range(len(sizes)):
            if sizes[label] and not _loses(label, voters, nearness, listed, sizes, rows.weighted) >> (k - 1) & 1:
                winners[query] = label
