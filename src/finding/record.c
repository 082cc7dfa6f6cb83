#include "src/finding/record.h"

#include <string.h>

static const char *const kind_names[] = {
#define KIND(constant, name, meaning) name,
#include "src/finding/kinds.def"
#undef KIND
};

static const char *const counter_keys[] = {
#define COUNTER(constant, key, one, many) key,
#include "src/finding/counters.def"
#undef COUNTER
};

static const char *const severity_names[] = {
    [SEVERITY_WARNING] = "warning", [SEVERITY_ERROR] = "error"};

static const char *const evidence_names[] = {[EVIDENCE_OBSERVED] = "observed",
                                             [EVIDENCE_INFERRED] = "inferred",
                                             [EVIDENCE_UNDECIDED] = "undecided"};

static const char *const owner_names[] = {
    [OWNER_USER] = "user", [OWNER_TOOLKIT] = "toolkit", [OWNER_VENDOR] = "vendor"};

static int index_of(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; name && i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return (int)i;
    return -1;
}

const char *kind_name(enum kind kind)
{
    return kind_names[kind];
}

const char *severity_name(enum severity severity)
{
    return severity_names[severity];
}

const char *evidence_name(enum evidence evidence)
{
    return evidence_names[evidence];
}

const char *owner_name(enum frame_owner owner)
{
    return owner_names[owner];
}

const char *counter_key(enum counter counter)
{
    return counter_keys[counter];
}

bool kind_from_name(const char *name, enum kind *kind)
{
    int index = index_of(name, kind_names, COUNT_OF(kind_names));
    if (index >= 0)
        *kind = (enum kind)index;
    return index >= 0;
}

bool severity_from_name(const char *name, enum severity *severity)
{
    int index = index_of(name, severity_names, COUNT_OF(severity_names));
    if (index >= 0)
        *severity = (enum severity)index;
    return index >= 0;
}

bool evidence_from_name(const char *name, enum evidence *evidence)
{
    int index = index_of(name, evidence_names, COUNT_OF(evidence_names));
    if (index >= 0)
        *evidence = (enum evidence)index;
    return index >= 0;
}

bool owner_from_name(const char *name, enum frame_owner *owner)
{
    int index = index_of(name, owner_names, COUNT_OF(owner_names));
    if (index >= 0)
        *owner = (enum frame_owner)index;
    return index >= 0;
}

const char *record_kind_name(const struct record *record)
{
    if (record->kind < KIND_COUNT)
        return kind_name(record->kind);
    return record->foreign_kind ? record->foreign_kind : "unknown";
}

const struct frame *operation_library_entry(const struct record_operation *operation)
{
    for (size_t i = operation->frame_count; i--;)
        if (operation->frames[i].owner == OWNER_VENDOR)
            return &operation->frames[i];
    return NULL;
}
