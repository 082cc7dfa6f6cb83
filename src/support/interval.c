/* A treap whose priorities are hashes of the nodes' addresses and starts. It is changed from the
 * bottom up, so that a removal, or an insertion beside a known node, visits only a few others. */
#include "src/support/interval.h"

#include "src/support/map.h"

static void refresh(struct interval *node, interval_summarize *summarize)
{
    node->reach = node->end;
    if (node->left && node->left->reach > node->reach)
        node->reach = node->left->reach;
    if (node->right && node->right->reach > node->reach)
        node->reach = node->right->reach;
    if (summarize)
        summarize(node);
}

/* Puts `heir`, which may be NULL, where `node` hangs. */
static void take_place(struct interval **root, const struct interval *node, struct interval *heir)
{
    struct interval *up = node->up;
    *(!up ? root : up->left == node ? &up->left : &up->right) = heir;
    if (heir)
        heir->up = up;
}

/* The node's parent becomes its child. */
static void rotate_up(struct interval **root, struct interval *node, interval_summarize *summarize)
{
    struct interval *up = node->up;
    struct interval **inner = up->left == node ? &node->right : &node->left;
    take_place(root, node, *inner);
    take_place(root, up, node);
    *inner = up;
    up->up = node;
    node->reach = up->reach;
    refresh(up, summarize);
    if (summarize)
        summarize(node);
}

/* Hangs the node at `place`, an empty link of `up` or else the root. */
static void attach(struct interval **root, struct interval *up, struct interval **place,
                   struct interval *node, interval_summarize *summarize)
{
    *place = node;
    node->left = node->right = NULL;
    node->up = up;
    node->priority = map_key((uintptr_t)node, node->start);
    refresh(node, summarize);
    for (; up && (summarize || up->reach < node->end); up = up->up) {
        if (summarize)
            refresh(up, summarize);
        else
            up->reach = node->end;
    }
    while (node->up && node->priority > node->up->priority)
        rotate_up(root, node, summarize);
}

void interval_insert_summarized(struct interval **root, struct interval *node,
                                interval_summarize *summarize)
{
    struct interval *up = NULL, **place = root;
    while (*place) {
        up = *place;
        place = interval_sorts_before(node, up) ? &up->left : &up->right;
    }
    attach(root, up, place, node, summarize);
}

void interval_insert_before(struct interval **root, struct interval *next, struct interval *node)
{
    struct interval *up = next, **place = &next->left;
    while (*place) {
        up = *place;
        place = &up->right;
    }
    attach(root, up, place, node, NULL);
}

void interval_replace(struct interval **root, const struct interval *old, struct interval *node)
{
    take_place(root, old, node);
    node->priority = old->priority;
    node->reach = old->reach;
    if ((node->left = old->left))
        node->left->up = node;
    if ((node->right = old->right))
        node->right->up = node;
    for (struct interval *up = node; up && up->reach < node->end; up = up->up)
        up->reach = node->end;
}

void interval_remove_summarized(struct interval **root, struct interval *node,
                                interval_summarize *summarize)
{
    while (node->left && node->right)
        rotate_up(root, node->left->priority > node->right->priority ? node->left : node->right,
                  summarize);
    take_place(root, node, node->left ? node->left : node->right);
    for (struct interval *up = node->up; up && (summarize || up->reach <= node->reach);
         up = up->up) {
        uintptr_t reach = up->reach;
        refresh(up, summarize);
        if (!summarize && up->reach == reach)
            break;
    }
}

void interval_insert(struct interval **root, struct interval *node)
{
    interval_insert_summarized(root, node, NULL);
}

void interval_remove(struct interval **root, struct interval *node)
{
    interval_remove_summarized(root, node, NULL);
}

struct interval *interval_next(struct interval *root, const struct interval *after, uintptr_t start,
                               uintptr_t end)
{
    for (; root && root->reach > start; root = root->right) {
        if (after && !interval_sorts_before(after, root))
            continue;
        struct interval *found = interval_next(root->left, after, start, end);
        if (found || root->start >= end)
            return found;
        if (root->end > start)
            return root;
    }
    return NULL;
}

struct interval *interval_first_disjoint(struct interval *root, uintptr_t start, uintptr_t end)
{
    struct interval *first = NULL;
    while (root) {
        if (root->end <= start) {
            root = root->right;
        } else if (root->start <= start) {
            return root;
        } else {
            first = root->start < end ? root : NULL;
            root = root->left;
        }
    }
    return first;
}
