/* Standard error, which the program may have closed, redirected or shared with other processes. */
#pragma once

#include "src/finding/record.h"
#include "src/output/descriptor.h"

/* At the first CUDA call: notes which file standard error is. */
void terminal_start(void);
void terminal_after_fork_in_child(void);

/* Where text goes now; not `open` if nowhere. */
struct descriptor terminal_target(void);

struct style terminal_style(void);

/* In one piece among our threads and processes. `abrupt`: waits for no lock. */
void terminal_write(const struct text *text, bool abrupt);
