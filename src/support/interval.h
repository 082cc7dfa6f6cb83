/* A tree of address ranges that may overlap. Nodes are members of the items; an empty tree is a
 * null root. Every operation takes logarithmic time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct interval {
    uintptr_t start, end; /* end is exclusive */
    uint64_t key;         /* tells apart ranges with one start; (start, key) is unique in a tree */
    uintptr_t reach;      /* at least the largest end in this subtree */
    struct interval *left, *right, *up;
    uint64_t priority;
};

void interval_insert(struct interval **root, struct interval *node);

/* The node must be in the tree. */
void interval_remove(struct interval **root, struct interval *node);

/* interval_insert with no search, for a caller that knows which node comes next. */
void interval_insert_before(struct interval **root, struct interval *next, struct interval *node);

/* Removes `old`, and inserts `node`, which sorts in the same place. */
void interval_replace(struct interval **root, const struct interval *old, struct interval *node);

/* The same for a tree whose items each keep a summary of their subtree, as `reach` is one, so that
 * a search of the owner's can pass over subtrees. `summarize` renews a node's from its children's.
 */
typedef void interval_summarize(struct interval *node);
void interval_insert_summarized(struct interval **root, struct interval *node,
                                interval_summarize *summarize);
void interval_remove_summarized(struct interval **root, struct interval *node,
                                interval_summarize *summarize);

static inline bool interval_sorts_before(const struct interval *a, const struct interval *b)
{
    return a->start != b->start ? a->start < b->start : a->key < b->key;
}

static inline struct interval *interval_find(struct interval *root, uintptr_t start, uint64_t key)
{
    const struct interval wanted = {.start = start, .key = key};
    while (root && (root->start != start || root->key != key))
        root = interval_sorts_before(&wanted, root) ? root->left : root->right;
    return root;
}

/* The first range that overlaps [start, end) and sorts behind `after`, which may be NULL.
 * `after` need not be in the tree any more, so a loop may remove what it visits. */
struct interval *interval_next(struct interval *root, const struct interval *after, uintptr_t start,
                               uintptr_t end);

/* The first range that overlaps [start, end), in a tree whose ranges never overlap each other. It
 * reads only the nodes on one way down, where interval_next also reads their neighbours. */
struct interval *interval_first_disjoint(struct interval *root, uintptr_t start, uintptr_t end);

#define FOR_EACH_OVERLAP(node, root, start, end)                                                   \
    for (struct interval *node = interval_next(root, NULL, start, end); node;                      \
         node = interval_next(root, node, start, end))
