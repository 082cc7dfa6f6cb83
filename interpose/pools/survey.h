#pragma once

/* Call when the program takes memory that a pool may divide up. Gives one note for each pool's
 * library that is loaded, but in a version that the hooks do not know. */
void pools_survey(void);
