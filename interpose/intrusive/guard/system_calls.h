/* A system call does not fault on a guarded page: it fails with EFAULT. So libc's functions that
 * hand the program's buffers to the kernel are replaced by ones that judge the buffers as touches,
 * and hold their pages open for the call. So are those that take memory from under a guard. */
#pragma once

void system_calls_replace(void);
