/* Phrases that several kinds of finding share. */
#pragma once

#include "src/checks/account.h"

/* "legacy", "per-thread" or "stream 3", as in a finding's operations. */
struct phrase stream_key(struct stream_label stream);

/* "the legacy default stream", "thread 12's per-thread default stream" or "stream 3". */
struct phrase stream_words(const struct actor *actor);

/* Mention number `index`, as "{0}" or "a copy node in {0}"; and the same with its stream. */
struct phrase actor_words(const struct account *account, size_t index);
void word_actor(struct text *text, const struct account *account, size_t index);

const char *memory_words(enum memory_kind kind);

/* "reads", "may write", ... */
const char *use_verb(struct use use);

/* Says why the draft is only a warning, if it is. */
void word_caveats(struct text *text, const struct draft *draft);

/* "Record an event on A after {1} and make B wait for it before {0}". */
void word_missing_edge(struct text *text, const struct account *account, size_t first, size_t then);
