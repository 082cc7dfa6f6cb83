/* --guard, where it cannot wait for the first CUDA call. */
#pragma once

/* When the library is loaded. Does nothing unless the options ask for guards. */
void guard_prepare(void);

/* In the child of every fork, before anything else. Safe in a signal handler. */
void guard_in_child(void);
