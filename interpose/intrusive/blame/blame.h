/* --blame: after each operation its stream writes the operation's tick to host memory, where it
 * can be read after a fault. Safe from any thread. */
#pragma once

#include "src/model/operation.h"

#include <pthread.h>

/* One context's. */
struct markers;

/* With the context current. NULL on failure, which the functions below accept. */
struct markers *blame_open(void);
void blame_close(struct markers *markers);

/* Before a launch. Threads that share a stream take turns, so that ticks rise in the stream's real
 * order. Returns what to unlock after the marker, or NULL. */
pthread_mutex_t *blame_take_turn(const struct operation *op);

void blame_mark(struct markers *markers, const struct operation *op);

/* As backend.progress. Takes no lock. */
uint32_t blame_progress(uint32_t lane);
