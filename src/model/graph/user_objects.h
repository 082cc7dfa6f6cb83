/* Graphs' user objects. CUDA runs an object's destructor only once every launch that holds it is
 * over, and programs learn of that end from it. The caller holds the engine lock. */
#pragma once

#include "src/model/operation.h"
#include "src/model/order/clock.h"
#include "src/support/map.h"

struct user_objects {
    struct map launches; /* by object: a point behind all the launches that hold it */
    struct map holdings; /* by graph or executable graph: its objects */

    /* Launches with child graphs, which may have brought objects along by a way that is not seen.
     */
    struct point nested_launches;
};

void user_objects_retain(struct user_objects *objects, handle graph, handle object);

/* `graph` holds all the objects of `source` too. */
void user_objects_share(struct user_objects *objects, handle graph, handle source);

void user_objects_release_all(struct user_objects *objects, handle graph);

/* Executable `graph` was launched, and ends at `end`. */
void user_objects_launch(struct user_objects *objects, const struct knowledge *known, handle graph,
                         struct point end);

/* Forgets the object. Returns the end of its launches, for the caller to release. */
struct point user_objects_destroy(struct user_objects *objects, handle object);
