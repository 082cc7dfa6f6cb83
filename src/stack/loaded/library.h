/* Opening the libraries that backtraces need. */
#pragma once

/* The copy that was packed with the checker, else the system's; or NULL. Its symbols stay private.
 * Call it inside a dlerror guard. */
void *library_open(const char *soname);
