/* Applies the backlog to the model, in its order. See deferral.h. */
#pragma once

#include <stdbool.h>

struct turn;

/* Under the lock, which it lets go of to deliver a finding. `turn` is scratch space. */
void catch_up(struct turn *turn);

/* For the clerk, under the lock's back half. It stops at a call that has a finding, and leaves that
 * for catch_up to deliver. Returns whether it applied any call. */
bool catch_up_quietly(void);

/* Another thread may have caught up, and still be reporting this one's launch. Waits for that, for
 * some seconds at most. */
void catch_up_await_findings(void);

/* In a forked child: the backlog is the parent's to report. */
void catch_up_leave_parent(void);
