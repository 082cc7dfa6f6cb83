/* The end of a checked program: the checks that waited for it, the summary and the verdict. */
#pragma once

enum way_out {
    WAY_OUT_EXIT,   /* by exit, or by returning from main */
    WAY_OUT_ABRUPT, /* by a function that a signal handler may call, such as _exit */
    WAY_OUT_TRIED,  /* by exec or daemon, after which the program goes on if they fail */
};

/* Returns the status that the findings ask the process to end with, or 0 if they ask for none.
 * Safe in a signal handler, and in a vfork child. */
int conclude_process(enum way_out way_out);
