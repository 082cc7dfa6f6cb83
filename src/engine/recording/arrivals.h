/* Fetches recordings from the backend, and reads them. All of these run within a turn. */
#pragma once

#include "src/engine/turn.h"

/* Returns whether the episode's recording has arrived, or never will. */
bool arrivals_fetch(struct turn *turn, struct episode *episode);

/* --thorough learns from a recording without waiting for the program to wait for the launch. */
void arrivals_poll(struct turn *turn);

/* The member of the episode that a recording gives that id. */
uint32_t arrivals_member(const struct episode *episode, handle node_id);

/* Visits what was recorded, and then what was deduced. */
typedef void access_visitor(void *context, const struct recorded_access *access);
void arrivals_visit(const struct episode *episode, access_visitor *visit, void *context);

/* The same for a part of `episode->arrived.touched`. */
void arrivals_visit_touched(const struct episode *episode, const struct touched *first,
                            const struct touched *end, access_visitor *visit, void *context);
