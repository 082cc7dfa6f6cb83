/* Prints the man page or, given any argument, the tables of docs/options.md. It runs during the
 * build, so it is compiled for the building machine. */
#include "src/cli/usage.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    (void)argv;
    struct text page = {0};
    if (argc > 1)
        usage_markdown(&page);
    else
        usage_manual(&page);
    bool written = !page.cut && fputs(text_string(&page), stdout) >= 0 && fflush(stdout) == 0;
    text_free(&page);
    return !written;
}
