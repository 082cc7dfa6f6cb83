/* What --help, the man page and docs/options.md say, all from the option table. */
#pragma once

#include "src/options/table.h"

/* `scope` is that of one subcommand. */
void usage_help(struct text *out, unsigned scope);

/* In roff. */
void usage_manual(struct text *out);

/* The tables of docs/options.md. */
void usage_markdown(struct text *out);
