/* A treap whose priorities are hashes of the nodes' own addresses. */
#include "src/support/interval.h"

#include "src/support/map.h"

static uint64_t priority(const struct interval *node)
{
    return map_key((uintptr_t)node, 0);
}

static struct interval *refresh(struct interval *node, interval_summarize *summarize)
{
    node->reach = node->end;
    if (node->left && node->left->reach > node->reach)
        node->reach = node->left->reach;
    if (node->right && node->right->reach > node->reach)
        node->reach = node->right->reach;
    if (summarize)
        summarize(node);
    return node;
}

static void split(struct interval *tree, const struct interval *at, struct interval **before,
                  struct interval **behind, interval_summarize *summarize)
{
    if (!tree) {
        *before = *behind = NULL;
        return;
    }
    if (interval_sorts_before(tree, at)) {
        *before = tree;
        split(tree->right, at, &tree->right, behind, summarize);
    } else {
        *behind = tree;
        split(tree->left, at, before, &tree->left, summarize);
    }
    refresh(tree, summarize);
}

static struct interval *merge(struct interval *before, struct interval *behind,
                              interval_summarize *summarize)
{
    if (!before || !behind)
        return before ? before : behind;
    if (priority(before) > priority(behind)) {
        before->right = merge(before->right, behind, summarize);
        return refresh(before, summarize);
    }
    behind->left = merge(before, behind->left, summarize);
    return refresh(behind, summarize);
}

void interval_insert_summarized(struct interval **root, struct interval *node,
                                interval_summarize *summarize)
{
    struct interval *top = *root;
    if (top && priority(top) > priority(node)) {
        interval_insert_summarized(interval_sorts_before(node, top) ? &top->left : &top->right,
                                   node, summarize);
        refresh(top, summarize);
    } else {
        split(top, node, &node->left, &node->right, summarize);
        *root = refresh(node, summarize);
    }
}

void interval_remove_summarized(struct interval **root, struct interval *node,
                                interval_summarize *summarize)
{
    struct interval *top = *root;
    if (top == node) {
        *root = merge(node->left, node->right, summarize);
    } else if (top) {
        interval_remove_summarized(interval_sorts_before(node, top) ? &top->left : &top->right,
                                   node, summarize);
        refresh(top, summarize);
    }
}

void interval_insert(struct interval **root, struct interval *node)
{
    while (*root && priority(*root) > priority(node)) {
        if ((*root)->reach < node->end)
            (*root)->reach = node->end;
        root = interval_sorts_before(node, *root) ? &(*root)->left : &(*root)->right;
    }
    interval_insert_summarized(root, node, NULL);
}

void interval_remove(struct interval **root, struct interval *node)
{
    interval_remove_summarized(root, node, NULL);
}

struct interval *interval_find(struct interval *root, uintptr_t start, uint64_t key)
{
    const struct interval wanted = {.start = start, .key = key};
    while (root && (root->start != start || root->key != key))
        root = interval_sorts_before(&wanted, root) ? root->left : root->right;
    return root;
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
