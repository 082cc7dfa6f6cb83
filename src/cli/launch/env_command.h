/* env and `cmake -E env` in a command, which can take the checker out of LD_PRELOAD. They are
 * recognized at any place, as in `timeout 60 env ...`. */
#pragma once

/* A copy of a command in which each new value of LD_PRELOAD holds the library in `folder` too.
 * The caller frees the copy and its words. */
char **env_command_keep_checker(char *const *words, const char *folder);

/* How an env in the command drops the checker beyond mending, or NULL. */
const char *env_command_obstacle(char *const *words);

/* The command that is left after any env at its start. */
char *const *env_command_skip(char *const *words);
