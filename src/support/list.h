/* A doubly linked list whose links are members of its items. Start from {0}. */
#pragma once

#include <stddef.h>

struct link {
    struct link *previous, *next;
};

struct list {
    struct link *first, *last;
    size_t count;
};

static inline void *container_at(const void *member, size_t offset)
{
    return member ? (char *)member - offset : NULL;
}

/* The item that has `pointer` as its `member`; NULL for NULL. */
#define CONTAINER(pointer, type, member) ((type *)container_at(pointer, offsetof(type, member)))

static inline void list_append(struct list *list, struct link *link)
{
    *link = (struct link){list->last, NULL};
    *(list->last ? &list->last->next : &list->first) = link;
    list->last = link;
    list->count++;
}

static inline void list_insert_before(struct list *list, struct link *next, struct link *link)
{
    *link = (struct link){next->previous, next};
    *(next->previous ? &next->previous->next : &list->first) = link;
    next->previous = link;
    list->count++;
}

static inline void list_remove(struct list *list, struct link *link)
{
    *(link->previous ? &link->previous->next : &list->first) = link->next;
    *(link->next ? &link->next->previous : &list->last) = link->previous;
    list->count--;
}

/* Removes the last link and returns it, or NULL. */
static inline struct link *list_pop(struct list *list)
{
    struct link *link = list->last;
    if (link)
        list_remove(list, link);
    return link;
}
