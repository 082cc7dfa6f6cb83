/* Which of the program's memory may be guarded. */
#pragma once

#include "interpose/intrusive/guard/pages.h"

#include <stdatomic.h>

/* These bytes may come to be guarded. */
void guardable_expect(struct address_range bytes);

bool guardable_is_any_expected(void);

/* Whether any memory that CUDA did not allocate, and so malloc may have, has been guarded. Every
 * free() asks. */
extern atomic_bool guardable_any_foreign;

/* False for nearly all memory that was never expected. Takes no lock, and is safe in a signal
 * handler. */
bool guardable_is_possible(struct address_range bytes);

/* As page_guards.guardable. */
struct address_range guardable_part(const struct allocation *allocation);

/* The program restricts some expected memory with mprotect. */
void guardable_changed(void);

/* The child of a fork expects nothing. */
void guardable_in_child(void);
