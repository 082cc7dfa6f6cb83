/* A treap whose priorities are hashes of the nodes' own addresses. */
#include "src/support/interval.h"

#include "src/support/map.h"

static uint64_t priority(const struct interval *node)
{
    return map_key((uintptr_t)node, 0);
}

static bool sorts_before(const struct interval *a, const struct interval *b)
{
    return a->start != b->start ? a->start < b->start : a->key < b->key;
}

static struct interval *refresh(struct interval *node)
{
    node->reach = node->end;
    if (node->left && node->left->reach > node->reach)
        node->reach = node->left->reach;
    if (node->right && node->right->reach > node->reach)
        node->reach = node->right->reach;
    return node;
}

static void split(struct interval *tree, const struct interval *at, struct interval **before,
                  struct interval **behind)
{
    if (!tree) {
        *before = *behind = NULL;
        return;
    }
    if (sorts_before(tree, at)) {
        *before = tree;
        split(tree->right, at, &tree->right, behind);
    } else {
        *behind = tree;
        split(tree->left, at, before, &tree->left);
    }
    refresh(tree);
}

static struct interval *merge(struct interval *before, struct interval *behind)
{
    if (!before || !behind)
        return before ? before : behind;
    if (priority(before) > priority(behind)) {
        before->right = merge(before->right, behind);
        return refresh(before);
    }
    behind->left = merge(before, behind->left);
    return refresh(behind);
}

void interval_insert(struct interval **root, struct interval *node)
{
    while (*root && priority(*root) > priority(node)) {
        if ((*root)->reach < node->end)
            (*root)->reach = node->end;
        root = sorts_before(node, *root) ? &(*root)->left : &(*root)->right;
    }
    split(*root, node, &node->left, &node->right);
    *root = refresh(node);
}

void interval_remove(struct interval **root, struct interval *node)
{
    struct interval *top = *root;
    if (top == node) {
        *root = merge(node->left, node->right);
    } else if (top) {
        interval_remove(sorts_before(node, top) ? &top->left : &top->right, node);
        refresh(top);
    }
}

struct interval *interval_find(struct interval *root, uintptr_t start, uint64_t key)
{
    const struct interval wanted = {.start = start, .key = key};
    while (root && (root->start != start || root->key != key))
        root = sorts_before(&wanted, root) ? root->left : root->right;
    return root;
}

struct interval *interval_next(struct interval *root, const struct interval *after, uintptr_t start,
                               uintptr_t end)
{
    for (; root && root->reach > start; root = root->right) {
        if (after && !sorts_before(after, root))
            continue;
        struct interval *found = interval_next(root->left, after, start, end);
        if (found || root->start >= end)
            return found;
        if (root->end > start)
            return root;
    }
    return NULL;
}
