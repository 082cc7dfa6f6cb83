#include "tests/support/test.h"

bool contains(const char *text, const char *part)
{
    return text && strstr(text, part);
}

int occurrences(const char *text, const char *part)
{
    int count = 0;
    for (const char *at = text; at && *part && (at = strstr(at, part)); at += strlen(part))
        count++;
    return count;
}
