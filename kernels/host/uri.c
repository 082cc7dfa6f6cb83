/* Input and reference for URI counting: the regular expression of RFC 3986, appendix B. */
#include "kernels/host/input.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

static const char pattern[] = "^([^:/?#]+:)?(//[^/?#]*)?([^?#]*)(\\?[^#]*)?(#.*)?";
enum { SCHEME = 1, AUTHORITY, PATH, QUERY, FRAGMENT, GROUPS };

/* A URI is one choice from each line. Some put a delimiter where it delimits nothing. */
static const char *const choices[][5] = {
    {"https:", "s3:", "mailto:", ":", ""},
    {"//example.org", "//user@example.com:8080", "//[2001:db8::1]", "//", ""},
    {"/data", "/a:b", "/", "part", ""},
    {"/2026/report.csv", "//x&y", "/", "/..", ""},
    {"?q=1", "?a=/b&c=?&&d", "?", "?&", ""},
    {"#top", "#a?b&c/", "#", "", ""},
};
enum { LONGEST_URI = 80, EMPTY_EVERY = 50 };

static void random_uri(struct run *run, char *uri)
{
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++)
        uri = stpcpy(uri, choices[i][random_below(run, sizeof *choices / sizeof **choices)]);
}

static uint32_t count_pieces(const char *uri, regoff_t start, regoff_t end, char separator)
{
    uint32_t count = 0;
    for (regoff_t i = start; i < end; i++)
        count += uri[i] != separator && (i == start || uri[i - 1] == separator);
    return count;
}

static void count_by_regex(const regex_t *regex, const char *uri, uint32_t *counts)
{
    regmatch_t at[GROUPS];
    if (regexec(regex, uri, GROUPS, at, 0))
        fail("the reference cannot parse '%s'", uri);
    counts[URI_SCHEME] = at[SCHEME].rm_so >= 0;
    counts[URI_AUTHORITY] = at[AUTHORITY].rm_so >= 0;
    counts[URI_SEGMENT] = count_pieces(uri, at[PATH].rm_so, at[PATH].rm_eo, '/');
    counts[URI_PARAMETER] = count_pieces(uri, at[QUERY].rm_so + 1, at[QUERY].rm_eo, '&');
    counts[URI_FRAGMENT] = at[FRAGMENT].rm_so >= 0;
    counts[URI_FINAL_SLASH] = *uri && uri[strlen(uri) - 1] == '/';
}

bool check_uri(struct run *run)
{
    regex_t regex;
    if (regcomp(&regex, pattern, REG_EXTENDED))
        fail("cannot compile the URI pattern");
    const uint32_t rows = run->rows;
    const struct strings uris = {allocate(rows + 1, sizeof *uris.offsets),
                                 allocate(rows, LONGEST_URI)};
    uint32_t(*expected)[URI_COMPONENTS] = allocate(rows, sizeof *expected);
    uint32_t expected_totals[URI_COMPONENTS] = {0};
    for (uint32_t row = 0; row < rows; row++) {
        char *uri = uris.chars + uris.offsets[row];
        if (row % EMPTY_EVERY)
            random_uri(run, uri);
        uris.offsets[row + 1] = uris.offsets[row] + (uint32_t)strlen(uri);
        count_by_regex(&regex, uri, expected[row]);
        for (int i = 0; i < URI_COMPONENTS; i++)
            expected_totals[i] += expected[row][i];
    }

    uint32_t *counts = allocate(rows, sizeof *expected), totals[URI_COMPONENTS];
    gpu_count_uris(run, &uris, rows, counts, totals);

    const bool matches = !memcmp(counts, expected, rows * sizeof *expected) &&
                         !memcmp(totals, expected_totals, sizeof totals);
    free(counts);
    free(expected);
    free(uris.offsets);
    free(uris.chars);
    regfree(&regex);
    return matches;
}
