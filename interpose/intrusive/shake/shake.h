/* --shake: holds streams back with a kernel that only waits. Safe from any thread. */
#pragma once

#include "interpose/driver/driver.h"
#include "src/engine/backend.h"
#include "src/options/options.h"

/* Keeps `backend`. */
void shake_start(const struct options *options, const struct backend *backend);

/* Loads the kernel into the current context. NULL on failure, which shake_delay accepts. */
CUfunction shake_open(void);

/* Before work that is not being captured. */
void shake_delay(CUfunction delay_kernel, struct operation *op);

/* After any call that succeeded. */
void shake_follow(const struct operation *op);
