/* Fetches recordings from the backend, and reads them. All of these run within a turn. */
#pragma once

#include "src/engine/turn.h"

/* Bytes that one member of an episode touched. */
struct recorded_access {
    uint32_t member;
    struct use use;
    struct region region;
    uint64_t mask; /* as in struct extent */
};

/* Returns whether the episode's recording has arrived, or never will. */
bool arrivals_fetch(struct turn *turn, struct episode *episode);

/* --thorough learns from a recording without waiting for the program to wait for the launch. */
void arrivals_poll(struct turn *turn);

typedef void access_visitor(void *context, const struct recorded_access *access);
void arrivals_visit(const struct episode *episode, access_visitor *visit, void *context);
