/* Driver functions that the call table lacks. Their parameters are unknown too, so each gets a stub
 * that reports the call and then jumps to the function. */
#pragma once

#include "src/support/common.h"

#include <stdbool.h>

/* Calls nothing: a sanitizer looks up libc's functions before it can serve them. */
static inline bool is_driver_name(const char *name)
{
    return name[0] == 'c' && name[1] == 'u' && name[2] >= 'A' && name[2] <= 'Z';
}

/* The rest may wipe dlerror(). */

/* The stub for `real`, which the program has asked for as `name`. */
void *unknown_stub(void *real, const char *name);

/* For a function without a row: its stub, or `real` itself if it is harmless or not the driver's.
 */
void *unknown_wrap(void *real, const char *symbol);

/* Sends the linked calls of newly loaded objects through stubs. Cheap if there are none. */
void unknown_follow_imports(void);

/* No hook runs after dlopen, so that is done at the thread's next dlsym, which this asks for. */
extern PER_THREAD bool unknown_imports_are_due;

/* The name of the function behind stub number `index`. */
const char *unknown_name(unsigned index);
