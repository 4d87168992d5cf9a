"""The CRF over tree labellings: partition, marginals, losses and MWE probabilities.

Scores are [words, categories, 5]: the word's node score, then the scores of labelling its arc,
at `1 + 2 * dependent + head` for the two ends' labels. An unlabelled arc scores 0 (section 3.3.3).
A compound label is `4 * dependent + 2 * arc + head`.

A node has four states: IN an MWE; or out, with NONE, ONE or MANY labelled arcs below it. Under
the constraint, ONE must continue upwards and NONE must not. The dummy root is never IN.
"""

import numpy as np

from vine_ray.arrays import Array, kernel
from vine_ray.table.mwes import Mwes
from vine_ray.trees.encoding import ARC, NODE
from vine_ray.trees.forest import ROOT, Forest, spanning_arcs

SCORES = 5
DEPENDENT_IN = 4  # the compound labels from here on have their dependent in an MWE
IMPOSSIBLE = -1e4  # a score whose weight is exactly 0
IN, NONE, ONE, MANY = range(4)
_LARGEST_SCORE = 150.0  # so that products of a few weights stay within float64
_SMALLEST_MARGINAL = 1e-100
_TINY = 1e-300  # keeps a divisor from being 0


@kernel
def _fill_weights(scores: Array, start: int, stop: int, category: int, weights: Array) -> None:
    """The exponentiated local score of each compound label (equation 7)."""
    for word in range(start, stop):
        row = word - start
        node = np.exp(min(np.float64(scores[word, category, 0]), _LARGEST_SCORE))
        for ends in range(4):
            own = node if ends >> 1 else 1.0
            label = 4 * (ends >> 1) + (ends & 1)
            arc = np.exp(min(np.float64(scores[word, category, 1 + ends]), _LARGEST_SCORE))
            weights[row, label], weights[row, label + 2] = own, own * arc


@kernel
def _inside_outside(
    head: Array,
    order: Array,
    start: int,
    stop: int,
    weights: Array,
    constrained: bool,
    marginals: Array,
    alone: Array,
) -> float:
    """Fill one sentence's compound-label marginals, and return log Z. Real or complex.

    `alone[i]` is the chance that node i is out with nothing labelled below, given that its own
    arc is unlabelled. Rows count from `start`; the dummy root's is the one after the last word.
    """
    size = stop - start
    loose = 0.0 if constrained else 1.0
    inside = np.ones((size + 1, 4), weights.dtype)
    for row in range(size + 1):
        inside[row, ONE] = inside[row, MANY] = 0
    inside[size, IN] = 0
    before = np.empty((size, 4), weights.dtype)  # the head's state before this child joined
    message = np.empty((size, 4), weights.dtype)  # at 2 * arc + head
    log_z = 0.0
    for position in range(start, stop):
        row = order[position] - start
        up = size if head[row + start] == ROOT else head[row + start] - start
        ends = inside[row, NONE] + inside[row, MANY] + loose * inside[row, ONE]
        continues = inside[row, ONE] + inside[row, MANY] + loose * inside[row, NONE]
        for label in range(4):
            out = (continues if label >> 1 else ends) * weights[row, label]
            message[row, label] = out + inside[row, IN] * weights[row, 4 + label]
            before[row, label] = inside[up, label]
        off, on = message[row, 0], message[row, 2]
        alone[row] = inside[row, NONE] * (1.0 / max(off.real, _TINY))
        inside[up, IN] *= message[row, 1] + message[row, 3]
        inside[up, MANY] = inside[up, MANY] * (off + on) + inside[up, ONE] * on
        inside[up, ONE] = inside[up, ONE] * off + inside[up, NONE] * on
        inside[up, NONE] *= off
        total = (inside[up, IN] + inside[up, NONE] + inside[up, ONE] + inside[up, MANY]).real
        for state in range(4):
            inside[up, state] *= 1.0 / total
        log_z += np.log(total)
    z = inside[size, NONE] + inside[size, MANY] + loose * inside[size, ONE]
    alone[size] = inside[size, NONE] * (1.0 / max(z.real, _TINY))

    outside = np.ones((size + 1, 4), weights.dtype)
    outside[size, ONE] = loose
    reach = np.empty(4, weights.dtype)  # the weight of everything else, at 2 * arc + head
    for position in range(stop - 1, start - 1, -1):
        row = order[position] - start
        up = size if head[row + start] == ROOT else head[row + start] - start
        none, one, many = outside[up, NONE], outside[up, ONE], outside[up, MANY]
        reach[0] = none * before[row, NONE] + one * before[row, ONE] + many * before[row, MANY]
        reach[2] = one * before[row, NONE] + many * (before[row, ONE] + before[row, MANY])
        reach[1] = reach[3] = outside[up, IN] * before[row, IN]
        total = reach[0] * message[row, 0] + reach[2] * message[row, 2]
        total += reach[1] * (message[row, 1] + message[row, 3])
        scale = 1.0 / (total + _TINY)
        ends = inside[row, NONE] + inside[row, MANY] + loose * inside[row, ONE]
        continues = inside[row, ONE] + inside[row, MANY] + loose * inside[row, NONE]
        outside[row, IN] = 0
        for label in range(4):
            reach[label] *= scale
            outside[row, IN] += reach[label] * weights[row, 4 + label]
            out = continues if label >> 1 else ends
            marginals[row, label] = reach[label] * weights[row, label] * out
            marginals[row, 4 + label] = reach[label] * weights[row, 4 + label] * inside[row, IN]
        cut = reach[0] * weights[row, 0] + reach[1] * weights[row, 1]
        joined = reach[2] * weights[row, 2] + reach[3] * weights[row, 3]
        outside[row, NONE] = cut + loose * joined
        outside[row, ONE] = joined + loose * cut
        outside[row, MANY] = cut + joined

        off, on = message[row, 0] * scale, message[row, 2] * scale
        outside[up, IN] *= (message[row, 1] + message[row, 3]) * scale
        outside[up, NONE] = none * off + one * on
        outside[up, ONE] = one * off + many * on
        outside[up, MANY] = many * (off + on)
    return float(log_z + np.log(max(z.real, _TINY)))


@kernel
def longest_sentence(offsets: Array) -> int:
    return int(np.diff(offsets).max()) if len(offsets) > 1 else 0


@kernel
def marginals(forest: Forest, scores: Array, constrained: bool) -> tuple[Array, Array]:
    """log Z as [sentences, categories], and compound-label marginals as [words, categories, 8]."""
    offsets, head, order, _ = forest
    log_z = np.zeros((len(offsets) - 1, scores.shape[1]))
    result = np.empty((len(head), scores.shape[1], 8))
    size = longest_sentence(offsets)
    weights, found, alone = np.empty((size, 8)), np.empty((size, 8)), np.empty(size + 1)
    for sentence in range(len(offsets) - 1):
        start, stop = offsets[sentence], offsets[sentence + 1]
        for category in range(scores.shape[1] if stop > start else 0):
            _fill_weights(scores, start, stop, category, weights)
            log_z[sentence, category] = _inside_outside(
                head, order, start, stop, weights, constrained, found, alone
            )
            for word in range(start, stop):
                for label in range(8):
                    result[word, category, label] = found[word - start, label]
    return log_z, result


def compound_labels(forest: Forest, labels: Array) -> Array:
    """[words, categories]: each arc's label together with those of its two ends."""
    head_in = np.where((forest.head == ROOT)[:, None], 0, labels[forest.head] & NODE)
    return np.asarray(DEPENDENT_IN * (labels & NODE) + (labels & ARC) + head_in, np.uint8)


# Which of the five scores each compound label adds up.
_USES = np.zeros((8, SCORES))
_USES[DEPENDENT_IN:, 0] = 1
_USES[[2, 3, 6, 7], [1, 2, 3, 4]] = 1


def likelihood_loss(
    forest: Forest, scores: Array, gold: Array, constrained: bool
) -> tuple[float, Array]:
    """-log P(gold compound labels), and its gradient with respect to the scores."""
    log_z, expected = marginals(forest, scores, constrained)
    used = _USES[gold]
    gradient = (expected.reshape(-1, 8) @ _USES).reshape(scores.shape) - used
    return float(log_z.sum() - scores[used > 0].sum()), gradient.astype(scores.dtype)


def marginal_loss(
    forest: Forest, scores: Array, gold: Array, constrained: bool
) -> tuple[float, Array]:
    """The paper's objective, the cross-entropy of arc marginals, and its gradient."""
    expected = marginals(forest, scores, constrained)[1]
    of_gold = np.take_along_axis(expected, gold[..., None], 2)[..., 0].clip(_SMALLEST_MARGINAL)
    product = _hessian_product(forest, scores, gold, 1 / of_gold, constrained)
    gradient = -(product.reshape(-1, 8) @ _USES).reshape(scores.shape)
    return float(-np.log(of_gold).sum()), gradient.astype(scores.dtype)


@kernel
def _hessian_product(
    forest: Forest, scores: Array, label: Array, amount: Array, constrained: bool
) -> Array:
    """H·v for the Hessian of log Z, where v has `amount` at one `label` of each arc.

    This is the derivative of the marginals along v. A tiny imaginary step gives it exactly, so
    the one inside-outside routine is also its own forward-mode derivative.
    """
    offsets, head, order, _ = forest
    result = np.empty((len(head), scores.shape[1], 8))
    size = longest_sentence(offsets)
    weights, found = np.empty((size, 8), np.complex128), np.empty((size, 8), np.complex128)
    alone = np.empty(size + 1, np.complex128)
    for sentence in range(len(offsets) - 1):
        start, stop = offsets[sentence], offsets[sentence + 1]
        for category in range(scores.shape[1] if stop > start else 0):
            _fill_weights(scores, start, stop, category, weights)
            step = 1e-20
            for word in range(start, stop):
                step = min(step, 1e-20 / amount[word, category])
            for word in range(start, stop):
                weights[word - start, label[word, category]] *= (
                    1 + 1j * step * amount[word, category]
                )
            _inside_outside(head, order, start, stop, weights, constrained, found, alone)
            for word in range(start, stop):
                for compound in range(8):
                    result[word, category, compound] = found[word - start, compound].imag / step
    return result


def mwe_probabilities(forest: Forest, scores: Array, mwes: Mwes) -> Array:
    """The constrained marginal that exactly these words form one MWE of this category."""
    sentence = mwes.sentences(forest.offsets)
    order = np.lexsort((mwes.category, sentence))
    return _probabilities(forest, scores, mwes.offsets, mwes.words, mwes.category, sentence, order)


@kernel
def _probabilities(
    forest: Forest,
    scores: Array,
    mwe_offsets: Array,
    words: Array,
    categories: Array,
    sentences: Array,
    mwe_order: Array,
) -> Array:
    """P(the top's arc is unlabelled) x P(each node is otherwise alone) x the MWE's own weight."""
    offsets, head, order, depth = forest
    size = longest_sentence(offsets)
    weights, found, alone = np.empty((size, 8)), np.empty((size, 8)), np.empty(size + 1)
    arcs, member = np.empty(size, np.int64), np.zeros(len(head) + 1, np.int64)
    result = np.empty(len(categories), np.float32)
    done = -1
    for mwe in mwe_order:
        sentence, category = sentences[mwe], categories[mwe]
        start, stop = offsets[sentence], offsets[sentence + 1]
        if done != sentence * scores.shape[1] + category:
            done = sentence * scores.shape[1] + category
            _fill_weights(scores, start, stop, category, weights)
            _inside_outside(head, order, start, stop, weights, True, found, alone)
        members = words[mwe_offsets[mwe] : mwe_offsets[mwe + 1]]
        for word in members:
            member[word] = 1
        count, top = spanning_arcs(head, depth, members, arcs)
        if top == ROOT:
            log_p = np.log(alone[stop - start])
        else:
            row = top - start
            unlabelled = found[row, 0] + found[row, 1] + found[row, 4] + found[row, 5]
            log_p = np.log(unlabelled * alone[row] * weights[row, 4 * member[top]])
        for word in arcs[:count]:
            label = 4 * member[word] + 2 + member[head[word]]
            log_p += np.log(alone[word - start] * weights[word - start, label])
        result[mwe] = min(np.exp(log_p), 1.0)
        for word in members:
            member[word] = 0
    return result
