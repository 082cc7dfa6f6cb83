/* Between two calls a real program pushes the checker's code and data out of the CPU's caches, and
 * fetching them back costs more than the work itself. So routine calls only join the backlog. They
 * are applied together (catching_up.h), at the latest before a turn that depends on them.
 *
 * A caching pool's news is routine, as it gives no finding. A launch is routine if:
 * - all its pointers lead to live device memory. Then it needs no word from the driver and gives no
 *   error, and the host cannot see what it did without a call that takes a turn;
 * - its call path has launched before, so that code which runs once is judged at once;
 * - it continues a streak;
 * - under --thorough, it is not worth recording and can be in no conflict, since a suspicion must
 *   have the very next launch recorded. So its streak follows all other work.
 *
 * A memset of live device memory is routine in a streak that follows all other work, where it can
 * give no finding. cuDNN makes one for every few launches. */
#pragma once

#include "src/model/model.h"

struct turn;

/* Before a launch or a memset is forwarded: whether it is routine, and so needs no turn. A launch
 * with no operation comes by routine.h instead. */
bool deferral_admits_launch(struct operation *op);
bool deferral_admits_memset(const struct operation *op);

/* After one that was admitted has succeeded: puts it in the backlog if its streak still lasts, and
 * says if it did. */
bool deferral_add_launch(struct operation *op);
bool deferral_add_memset(const struct operation *op);

/* In a launch's own turn, so that the next can be routine. */
void deferral_note_launch(struct turn *turn, const struct stream *stream);

/* After any call has succeeded: one on another stream ends the streak. */
void deferral_note_call(struct turn *turn);

/* In the turn of a stream-ordered pool's news. No launch is routine from now on: it could use a
 * freed block, and the next news would end its wait anyway. */
void deferral_stop(struct turn *turn);
