/* A tree of address ranges that may overlap. Nodes are members of the items; an empty tree is a
 * null root. Every operation takes logarithmic time. */
#pragma once

#include <stdint.h>

struct interval {
    uintptr_t start, end; /* end is exclusive */
    uint64_t key;         /* tells apart ranges with one start; (start, key) is unique in a tree */
    uintptr_t reach;      /* the largest end in this subtree */
    struct interval *left, *right;
};

void interval_insert(struct interval **root, struct interval *node);
void interval_remove(struct interval **root, struct interval *node);
struct interval *interval_find(struct interval *root, uintptr_t start, uint64_t key);

/* The first range that overlaps [start, end) and sorts behind `after`, which may be NULL.
 * `after` need not be in the tree any more, so a loop may remove what it visits. */
struct interval *interval_next(struct interval *root, const struct interval *after, uintptr_t start,
                               uintptr_t end);

#define FOR_EACH_OVERLAP(node, root, start, end)                                                   \
    for (struct interval *node = interval_next(root, NULL, start, end); node;                      \
         node = interval_next(root, node, start, end))
