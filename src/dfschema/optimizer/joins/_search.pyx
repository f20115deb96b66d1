"""Finds the order of joins that gives the fewest rows in all. It sees only numbers.

As in Neumann and Radke's "Adaptive Optimization of Very Large Join Queries", a small graph gets
dynamic programming over its connected subgraphs, a larger one the same over the intervals of a good
linear order, and the largest a greedy search. A set of relations is an integer with a bit for each.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

cdef enum:
    MOST_SUBGRAPHS = 10000
    MOST_STEPS = 400000
    MOST_LINEAR = 100
    MOST_ROOTS = 12

cdef double MOST_ROWS = 1e250


@cython.final
cdef class Part:
    """Some relations, and the best way found to join them."""

    cdef readonly object members
    cdef readonly double rows, cost
    cdef readonly Part left, right
    # The estimate before it is rounded up to one row.
    cdef double exact
    # For each class that it has a column of, the fewest distinct values.
    cdef dict distinct
    # The relations with which it has a key, and for a dependent relation those that it needs.
    cdef object keyed, needs


cdef inline uint64_t lowest(uint64_t members) noexcept:
    return members & (~members + 1)


cdef list listed(object members):
    cdef list found = []
    while members:
        found.append((members & -members).bit_length() - 1)
        members &= members - 1
    return found


@cython.final
cdef class Search:
    """`classes` has the distinct values of each relation in a class of equal columns.

    An edge is a set of relations, a factor for any set that holds it, and whether it is a key.
    A relation in `needs` is the right side of a semi, anti or outer join. It can only be added to a
    set that holds those relations, and its edge's factor is all that it does to the rows.
    """

    cdef int count
    cdef list leaves, classes, edges, edges_of, neighbours
    cdef uint64_t near[64]
    cdef dict table
    cdef long steps

    def __init__(self, rows, classes, edges, needs):
        cdef Part leaf
        self.count, self.classes, self.edges = len(rows), list(classes), list(edges)
        self.leaves, self.edges_of = [], [[] for _ in rows]
        self.neighbours = [0] * self.count
        for relation, size in enumerate(rows):
            leaf = Part.__new__(Part)
            leaf.members, leaf.keyed, leaf.needs = 1 << relation, 0, needs.get(relation)
            leaf.rows, leaf.distinct = size, {}
            leaf.exact = size if leaf.needs is None else 1
            self.leaves.append(leaf)
        for number, values in enumerate(classes):
            members = sum([1 << relation for relation in values])
            for relation, distinct in values.items():
                leaf = self.leaves[relation]
                leaf.distinct[number] = distinct
                leaf.keyed |= members
                self.neighbours[relation] |= members
        for edge in edges:
            for relation in listed(edge[0]):
                self.edges_of[relation].append(edge)
                self.neighbours[relation] |= edge[0]
                if edge[2]:
                    (<Part>self.leaves[relation]).keyed |= edge[0]
        self.connect()

    cdef connect(self):
        """Allows a cross product between the smallest relations of unconnected subgraphs."""
        left, smallest = (<object>1 << self.count) - 1, []
        while left:
            reached, frontier = 0, left & -left
            while frontier:
                reached |= frontier
                for relation in listed(frontier):
                    frontier |= self.neighbours[relation]
                frontier &= ~reached
            left &= ~reached
            if left or smallest:
                smallest.append(self.by_size(listed(reached))[0])
        members = sum([1 << relation for relation in smallest])
        for relation in smallest:
            self.neighbours[relation] |= members

    cdef list by_size(self, object relations):
        """Those that are not dependent, the smallest first."""
        cdef list sizes = []
        for relation in relations:
            if (<Part>self.leaves[relation]).needs is None:
                sizes.append(((<Part>self.leaves[relation]).rows, relation))
        return [relation for _, relation in sorted(sizes)]

    cdef bint can_join(self, Part one, Part other) except -1:
        if one.needs is not None:
            return other.needs is None and not one.needs & ~other.members
        return other.needs is None or not other.needs & ~one.members

    cdef double size(self, Part one, Part other) except -1:
        """It does not depend on the order in which the relations were joined."""
        cdef double rows = one.exact * other.exact, mine, theirs
        if len(one.distinct) > len(other.distinct):
            one, other = other, one
        for number, mine in one.distinct.items():
            if number in other.distinct:
                theirs = other.distinct[number]
                rows /= max(mine, theirs)
        if self.edges:
            if one.members.bit_count() > other.members.bit_count():
                one, other = other, one
            both = one.members | other.members
            for relation in listed(one.members):
                for members, factor, _ in <list>self.edges_of[relation]:
                    own = members & one.members
                    is_first = (own & -own).bit_length() - 1 == relation
                    if is_first and own != members and not members & ~both:
                        rows *= <double>factor
        return min(rows, MOST_ROWS)

    cdef double work(self, Part one, Part other, double rows) except -1:
        """Without a key, a join looks at every pair."""
        return rows if one.keyed & other.members else max(rows, one.rows * other.rows)

    cdef Part joined(self, Part one, Part other):
        cdef Part part = Part.__new__(Part)
        part.members, part.keyed = one.members | other.members, one.keyed | other.keyed
        part.exact = self.size(one, other)
        part.rows, part.cost = max(part.exact, 1), INFINITY
        part.distinct = {**one.distinct, **other.distinct}
        for number, distinct in one.distinct.items():
            if <double>distinct < <double>part.distinct[number]:
                part.distinct[number] = distinct
        self.offer(part, one, other)
        return part

    cdef offer(self, Part part, Part one, Part other):
        cdef double cost = one.cost + other.cost + part.rows
        if cost < part.cost or part.left is None:
            cost += self.work(one, other, part.rows) - part.rows
            if cost < part.cost or part.left is None:
                part.cost, part.left, part.right = cost, one, other

    def best(self):
        cdef Part greedy, found = self.exhaustive()
        if found is not None:
            return found
        greedy, found = self.greedy(), self.linearized()
        return found if found is not None and found.cost < greedy.cost else greedy

    # Dynamic programming

    def exhaustive(self):
        """The best order, or None if finding it would take too many steps."""
        cdef list subgraphs = []
        cdef uint64_t members, start, everything
        if self.count >= 64:
            return None
        everything = (<uint64_t>1 << self.count) - 1
        for relation in range(self.count):
            self.near[relation] = self.neighbours[relation]
        self.steps = MOST_SUBGRAPHS
        for relation in range(self.count):
            start = <uint64_t>1 << <int>relation
            if not self.grow(start, everything & ~(2 * start - 1), subgraphs):
                return None
        self.table = {(<Part>leaf).members: leaf for leaf in self.leaves}
        self.steps = MOST_STEPS
        # A subset is a smaller number.
        for members in sorted(subgraphs):
            if members != lowest(members) and not self.divide(members):
                return None
        return self.table.get(everything)

    cdef bint grow(self, uint64_t members, uint64_t allowed, list found) except -1:
        """Lists once each connected superset within `allowed`. False if the steps run out."""
        cdef uint64_t reach = 0, added
        cdef int relation
        found.append(members)
        self.steps -= 1
        for relation in range(self.count):
            if members >> relation & 1:
                reach |= self.near[relation] & allowed
        added = lowest(reach)
        while added and self.steps > 0:
            self.grow(members | added, allowed & ~reach, found)
            added = (added - reach) & reach
        return self.steps > 0

    cdef bint divide(self, uint64_t members) except -1:
        cdef list halves = []
        cdef uint64_t half
        cdef Part one, other, part = None
        if not self.grow(lowest(members), members - lowest(members), halves):
            return False
        # Of orders that cost the same, the one that was written comes first.
        for half in reversed(halves):
            other = self.table.get(members - half)
            one = None if other is None else self.table.get(half)
            if one is None or not self.can_join(one, other):
                continue
            if part is None:
                part = self.table[members] = self.joined(one, other)
            else:
                self.offer(part, one, other)
        return True

    # The intervals of a linear order

    def linearized(self):
        """None if there are too many relations, or if no interval could take some dependent one."""
        cdef Part one, other, part
        cdef int length, first, cut
        if self.count > MOST_LINEAR:
            return None
        tree = self.spanning_tree()
        orders = [self.linear_order(tree, e) for e in self.by_size(range(self.count))[:MOST_ROOTS]]
        order = min([(self.linear_cost(each), each) for each in orders])[1]
        cdef list best = [[self.leaves[each]] for each in order]
        for length in range(1, self.count):
            for first in range(self.count - length):
                part = None
                for cut in range(length - 1, -1, -1):
                    one, other = best[first][cut], best[first + cut + 1][length - cut - 1]
                    if one is None or other is None or not self.can_join(one, other):
                        continue
                    if part is None:
                        part = self.joined(one, other)
                    else:
                        self.offer(part, one, other)
                best[first].append(part)
        return best[0][self.count - 1]

    cdef list spanning_tree(self):
        """By relation, the selectivity to each neighbour. It keeps the most selective edges."""
        cdef Part one, other
        cdef list tree = [{} for _ in self.leaves], pairs = [], groups = list(range(self.count))
        for first, one in enumerate(self.leaves):
            for second in listed(self.neighbours[first] & ((1 << first) - 1)):
                other = self.leaves[second]
                is_late = not self.can_join(one, other) or one.needs or other.needs
                share = self.size(one, other) / (one.exact * other.exact)
                pairs.append((bool(is_late), share, first, second))
        for _, share, first, second in sorted(pairs):
            kept, lost = groups[first], groups[second]
            if kept != lost:
                groups = [kept if each == lost else each for each in groups]
                tree[first][second] = tree[second][first] = share
        return tree

    cdef list linear_order(self, list tree, int root):
        """Ibaraki and Kameda's, as Krishnamurthy, Boral and Zaniolo gave it for such costs."""
        order, seen, waiting = [], 0, []
        for run in self.chain(tree, root, -1):
            waiting += run[3]
        # A dependent relation waits for those that it needs.
        while waiting:
            for relation in waiting:
                if not ((<Part>self.leaves[relation]).needs or 0) & ~seen:
                    break
            waiting.remove(relation)
            order.append(relation)
            seen |= 1 << relation
        return order

    cdef list chain(self, list tree, int relation, int parent):
        """Runs of a subtree's relations by rising rank, each with its growth and its cost."""
        cdef double growth, cost
        cdef list runs = [], members = [relation]
        for child in tree[relation]:
            if child != parent:
                runs += self.chain(tree, child, relation)
        runs.sort()
        if parent < 0:
            return [(0, 1, 0, members), *runs]
        growth = cost = max((<Part>self.leaves[relation]).exact * tree[relation][parent], 1e-100)
        while runs and (growth - 1) / cost >= runs[0][0]:
            _, its_growth, its_cost, its_members = runs.pop(0)
            cost = min(cost + growth * its_cost, MOST_ROWS)
            growth = min(growth * its_growth, MOST_ROWS)
            members += its_members
        return [((growth - 1) / cost, growth, cost, members), *runs]

    cdef double linear_cost(self, list order) except -1:
        cdef Part part = self.leaves[order[0]]
        for relation in order[1:]:
            part = self.joined(part, self.leaves[relation])
        return part.cost

    # Fegaras' greedy operator ordering

    def greedy(self):
        """Joins the pair that gives the fewest rows, again and again."""
        cdef Part one, other, part
        cdef double work, least
        cdef list groups = [[self.leaves[each] for each in values] for values in self.classes]
        cdef list parts = list(self.leaves), kept
        cdef dict known = {}
        groups += [[self.leaves[each] for each in listed(edge[0])] for edge in self.edges]
        while len(parts) > 1:
            least, best = INFINITY, None
            for group in groups:
                # Within a class, only pairs with its smallest part are tried.
                one = smallest_of(group)
                for other in group:
                    if other is not one and self.can_join(one, other):
                        pair = one, other
                        if pair not in known:
                            known[pair] = self.work(one, other, self.size(one, other))
                        work = known[pair]
                        if work < least or best is None:
                            least, best = work, pair
            if best is None:
                one = smallest_of(parts)
                best = one, smallest_of([each for each in parts if each is not one])
            one, other = best
            part = self.joined(one, other)
            parts, kept = replaced(parts, one, other, part), []
            for group in groups:
                if one in group or other in group:
                    group = replaced(group, one, other, part)
                if len(group) > 1:
                    kept.append(group)
            groups = kept
        return parts[0]


cdef Part smallest_of(list parts):
    """A dependent relation comes last."""
    cdef Part part, least = parts[0]
    for part in parts:
        if part.needs is None and (least.needs is not None or part.rows < least.rows):
            least = part
    return least


cdef list replaced(list parts, Part one, Part other, Part both):
    return [both, *[each for each in parts if each is not one and each is not other]]
