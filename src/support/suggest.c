#include "src/support/suggest.h"

#include <string.h>

enum { LONGEST_NAME = 40, SHORTEST_PREFIX = 3 };

/* Not tolower(): the checked program may have set any locale. */
static char plain_letter(char letter)
{
    if (letter >= 'A' && letter <= 'Z')
        return (char)(letter - 'A' + 'a');
    if (letter == '_')
        return '-';
    return letter;
}

static bool is_prefix(const char *word, size_t length, const char *name)
{
    for (size_t i = 0; i < length; i++)
        if (!name[i] || plain_letter(word[i]) != plain_letter(name[i]))
            return false;
    return true;
}

bool name_matches(const char *word, size_t length, const char *name)
{
    return is_prefix(word, length, name) && !name[length];
}

static size_t least(size_t first, size_t second)
{
    return first < second ? first : second;
}

/* The edit distance, in which swapping two neighbours counts once. */
static size_t distance(const char *word, size_t length, const char *name, size_t name_length)
{
    unsigned char cost[LONGEST_NAME + 1][LONGEST_NAME + 1] = {{0}};
    for (size_t i = 0; i <= length; i++) {
        for (size_t j = 0; j <= name_length; j++) {
            size_t best = i + j;
            if (i && j) {
                best = least(cost[i - 1][j], cost[i][j - 1]) + 1;
                size_t change = plain_letter(word[i - 1]) != plain_letter(name[j - 1]);
                best = least(best, cost[i - 1][j - 1] + change);
            }
            if (i > 1 && j > 1 && plain_letter(word[i - 1]) == plain_letter(name[j - 2]) &&
                plain_letter(word[i - 2]) == plain_letter(name[j - 1]))
                best = least(best, cost[i - 2][j - 2] + 1U);
            cost[i][j] = (unsigned char)best;
        }
    }
    return cost[length][name_length];
}

const char *suggest_nearest(const char *word, size_t length, const char *const *names, size_t count)
{
    if (length > LONGEST_NAME)
        return NULL;
    const char *nearest = NULL;
    const char *longer = NULL;
    size_t to_beat = (length + 1) / 3 + 1;
    for (size_t i = 0; i < count; i++) {
        if (!names[i] || strlen(names[i]) > LONGEST_NAME)
            continue;
        size_t edits = distance(word, length, names[i], strlen(names[i]));
        if (edits < to_beat) {
            to_beat = edits;
            nearest = names[i];
        }
        if (!longer && length >= SHORTEST_PREFIX && is_prefix(word, length, names[i]))
            longer = names[i];
    }
    return nearest ? nearest : longer;
}

void suggest_values(struct text *message, const char *word, size_t length, const char *const *names,
                    size_t count)
{
    const char *nearest = suggest_nearest(word, length, names, count);
    if (nearest)
        text_printf(message, "; did you mean '%s'?", nearest);
    else
        text_puts(message, ".");
    const char *lead = " Valid values: ";
    for (size_t i = 0; i < count; i++) {
        if (names[i]) {
            text_printf(message, "%s%s", lead, names[i]);
            lead = ", ";
        }
    }
}
