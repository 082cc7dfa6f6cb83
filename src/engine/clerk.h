/* The clerk is a thread of the checker's own, which applies the backlog on a spare CPU. The model
 * then stays in that CPU's caches, and out of the program's. A clerk is started when the backlog
 * fills up, and ends soon after the routine calls do, so most tests never have one. It calls
 * neither CUDA nor the program, and reports nothing. */
#pragma once

/* Without the engine lock. Does nothing if there is a clerk, or may be none. */
void clerk_start(void);
