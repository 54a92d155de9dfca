"""Every smoother again, slow and obvious: dictionaries and loops, straight from the definitions.

It shares no code with the product.
"""

import math
from collections import Counter, defaultdict
from functools import cache


class Dictionary:
    def __init__(self, text, order, end=True, unknown=True):
        self.order, self.end, self.unknown = order, end, unknown
        sentences = [line.split() for line in text.splitlines()]
        self.words = {word for sentence in sentences for word in sentence}
        self.symbols = sorted(self.words | set(["<unk>"] * unknown + ["</s>"] * end))
        self.V = len(self.symbols)
        self.raw = defaultdict(Counter)
        before = defaultdict(set)
        for sentence in sentences:
            tokens = ["<s>", *sentence] + ["</s>"] * end
            for last in range(1, len(tokens)):
                for first in range(max(0, last - order + 1), last + 1):
                    self.raw[tuple(tokens[first:last])][tokens[last]] += 1
                    if first:
                        before[tuple(tokens[first : last + 1])].add(tokens[first - 1])
        self.raw = dict(self.raw)
        self.adjusted = {
            h: Counter(
                {
                    w: count if len(h) == order - 1 or h[:1] == ("<s>",) else len(before[(*h, w)])
                    for w, count in followers.items()
                }
            )
            for h, followers in self.raw.items()
        }
        self.n = cache(self.n)
        self.backing_off = cache(self.backing_off)

    def sentence(self, kind, text, **settings):
        """The probability of each token, and of the end."""
        words = [w if w in self.words or not self.unknown else "<unk>" for w in text.split()]
        tokens = ["<s>", *words] + ["</s>"] * self.end
        return [
            getattr(self, kind)(tuple(tokens[max(0, i - self.order + 1) : i]), w, **settings)
            if w in self.symbols
            else 0
            for i, w in enumerate(tokens)
            if i
        ]

    def n(self, order, adjusted=False):
        """n[r] is how many n-grams of this order have count r."""
        table = self.adjusted if adjusted else self.raw
        return Counter(r for h, seen in table.items() if len(h) == order - 1 for r in seen.values())

    def interpolated(self, h, w, table, formula):
        lower = self.interpolated(h[1:], w, table, formula) if h else 1 / self.V
        return formula(len(h) + 1, table[h], lower) if h in table else lower

    def mle(self, h, w):
        return self.raw[h][w] / self.raw[h].total() if h in self.raw else 0

    def addk(self, h, w, k=1):
        c = self.raw.get(h, Counter())
        return (c[w] + k) / (c.total() + k * self.V)

    def jm(self, h, w, weight=0.5, base="uniform"):
        def formula(order, c, lower):
            own = weight[order - 1] if isinstance(weight, tuple) else weight
            own = 1 if (order, base) == (1, "unigram") else own
            return own * c[w] / c.total() + (1 - own) * lower

        return self.interpolated(h, w, self.raw, formula)

    def wb(self, h, w):
        def formula(order, c, lower):
            return (c[w] + len(c) * lower) / (c.total() + len(c))

        return self.interpolated(h, w, self.raw, formula)

    def absolute(self, h, w, discount=0.75):
        def formula(order, c, lower):
            return (max(c[w] - discount, 0) + discount * len(c) * lower) / c.total()

        return self.interpolated(h, w, self.raw, formula)

    def kn(self, h, w, discount=None):
        def formula(order, a, lower):
            n = self.n(order, adjusted=True)
            D = discount or (n[1] / (n[1] + 2 * n[2]) if n[1] and n[2] else 0.75)
            return (max(a[w] - D, 0) + D * len(a) * lower) / a.total()

        return self.interpolated(h, w, self.adjusted, formula)

    def mkn(self, h, w, d1=None, d2=None, d3=None):
        def formula(order, a, lower):
            n, D = self.n(order, adjusted=True), [0.5, 1, 1.5]
            if n[1] and n[2] and n[3]:
                Y = n[1] / (n[1] + 2 * n[2])
                estimated = [k - (k + 1) * Y * n[k + 1] / n[k] for k in (1, 2, 3)]
                if all(0 < estimated[k - 1] <= k for k in (1, 2, 3)):
                    D = estimated
            D = [0, d1 or D[0], d2 or D[1], d3 or D[2]]
            freed = sum(D[min(count, 3)] for count in a.values())
            return (a[w] - D[min(a[w], 3)] + freed * lower) / a.total()

        return self.interpolated(h, w, self.adjusted, formula)

    def stupid(self, h, w, factor=0.4):
        if not h or self.mle(h, w):
            return self.mle(h, w)
        return factor * self.stupid(h[1:], w, factor)

    def backoff(self, h, w, discount=0.75):
        return self.backing_off(h, discount, None)[w]

    def katz(self, h, w, threshold=7):
        return self.backing_off(h, 0.75, threshold)[w]

    def backing_off(self, h, discount, threshold):
        """The whole distribution after h. Without a threshold, it subtracts the discount."""
        if h not in self.raw:
            return self.backing_off(h[1:], discount, threshold)
        c, d = self.raw[h], threshold and self.katz_ratios(len(h) + 1, threshold)
        kept = {w: d.get(r, 1) * r if d else r - discount for w, r in c.items()}
        total = c.total() + (kept == dict(c))
        seen = {w: count / total for w, count in kept.items()}
        spare = 1 - sum(seen.values())
        if not h:
            return {w: seen.get(w, 0) + spare / self.V for w in self.symbols}
        if len(c) == self.V:
            return {w: r / c.total() for w, r in c.items()}
        lower = self.backing_off(h[1:], discount, threshold)
        beta = spare / (1 - sum(lower[v] for v in c))
        return {w: seen.get(w, beta * lower[w]) for w in self.symbols}

    def katz_ratios(self, order, k):
        n = self.n(order)
        while k > 0 and n[k + 1] == 0:
            k -= 1
        if k < 2 or n[1] == 0 or (k + 1) * n[k + 1] / n[1] >= 1:
            return None
        A, ratios = (k + 1) * n[k + 1] / n[1], {}
        for r in range(1, k + 1):
            d = ((r + 1) * n[r + 1] / n[r] / r - A) / (1 - A) if n[r] else 1
            ratios[r] = d if 0 < d <= 1 else 1
        return ratios

    def gt(self, h, w):
        if h not in self.raw:
            return 1 / self.V
        padded = [c for g, c in self.raw.items() if len(g) == self.order - 1 or g[:1] == ("<s>",)]
        n = Counter(r for c in padded for r in c.values())
        effective = simple_good_turing(n) or {r: r - 0.75 for r in n}
        unseen = len(padded) * self.V - n.total()
        effective[0] = sum((r - effective[r]) * n[r] for r in n) / unseen if unseen else 0
        return effective[self.raw[h][w]] / sum(effective[self.raw[h][v]] for v in self.symbols)


def simple_good_turing(n):
    """r* for each r, or None where the method cannot work."""
    rs = sorted(n)
    if n[1] == 0 or len(rs) == 1:
        return None
    xs, ys = [], []
    for i, r in enumerate(rs):
        previous = rs[i - 1] if i else 0
        following = rs[i + 1] if i + 1 < len(rs) else 2 * r - previous
        xs.append(math.log(r))
        ys.append(math.log(2 * n[r] / (following - previous)))
    mean = sum(xs) / len(xs)
    slope = sum((x - mean) * y for x, y in zip(xs, ys, strict=True))
    slope /= sum((x - mean) ** 2 for x in xs)
    if slope > -1 + 1e-9:
        return None
    r_star, use_turing = {}, True
    for r in rs:
        fitted, turing = (r + 1) * ((r + 1) / r) ** slope, (r + 1) * n[r + 1] / n[r]
        variance = (r + 1) ** 2 * n[r + 1] / n[r] ** 2 * (1 + n[r + 1] / n[r])
        if n[r + 1] == 0 or abs(turing - fitted) <= 1.96 * math.sqrt(variance):
            use_turing = False
        r_star[r] = turing if use_turing else fitted
    scale = (sum(r * n[r] for r in rs) - n[1]) / sum(r_star[r] * n[r] for r in rs)
    return {r: scale * r_star[r] for r in rs}
