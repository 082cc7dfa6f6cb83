/* exec and daemon end a checked program without running its exit handlers. */
#pragma once

/* At load: the status that an earlier program of this very process had earned, or 0. */
int exec_inherited_status(void);
