/* fork: no lock of ours is held across it by another thread, and the child starts afresh. */
#pragma once

/* Once, when the checker starts. */
void fork_watch(void);
