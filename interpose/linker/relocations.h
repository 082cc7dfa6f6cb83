/* The slots through which a loaded object calls other objects' functions. For use inside
 * dl_iterate_phdr, where the object cannot be unloaded. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/* One of the tables that the object's dynamic section names, such as DT_STRTAB; or NULL. */
void *relocations_table(const struct dl_phdr_info *object, ElfW(Sxword) tag);

/* Whether the object is linked to a library whose name starts with `prefix`. */
bool relocations_need(const struct dl_phdr_info *object, const char *prefix);

/* Calls `visit` for each slot that the dynamic linker fills with a symbol's address. */
typedef void slot_visitor(void *context, const struct dl_phdr_info *object, uintptr_t *slot,
                          const char *symbol);
void relocations_visit(const struct dl_phdr_info *object, slot_visitor *visit, void *context);

/* Stores a word in the object, even where the dynamic linker has made it read-only. */
void relocations_overwrite(const struct dl_phdr_info *object, uintptr_t *word, uintptr_t value);
