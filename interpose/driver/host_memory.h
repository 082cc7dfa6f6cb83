/* Reading the program's memory without trusting its pointers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For a call's arguments, which stay mapped during the call if they are valid at all. Free on the
 * caller's stack; elsewhere a system call per page. */
bool host_readable(uintptr_t address, size_t count, size_t item_size);
bool host_peek(void *destination, uintptr_t source, size_t size);

/* For memory that another thread may be unmapping right now. */
bool host_read(void *destination, uintptr_t source, size_t size);

/* backend.gather_host */
bool host_gather(void *destination, const uintptr_t *sources, size_t count, size_t size);
