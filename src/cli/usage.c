#include "src/cli/usage.h"

#include "src/support/common.h"

#include <string.h>

enum { HELP_WIDTH = 79, HELP_INDENT = 28 };

static const struct form {
    unsigned scope;
    const char *synopsis, *meaning;
} forms[] = {
    {FOR_RUN, "streamsan [options] [--] COMMAND...",
     "Run a command and its children under the checker. In CI, add --thorough."},
    {FOR_COMPARE, "streamsan compare [options] -- COMMAND...",
     "Run one build with legacy and with per-thread default streams, and show what differs."},
    {FOR_COMPARE, "streamsan compare [options] --legacy COMMAND --per-thread COMMAND",
     "The same for two builds."},
    {FOR_REPORT, "streamsan report [options] LOG_DIR...",
     "Merge the logs of processes, ranks and hosts. Takes single logs and --json reports too."},
    {FOR_CTEST, "streamsan-ctest [options] [-- CTEST_ARGS...]",
     "Run a build tree's tests under the checker. A finding fails its test."},
};

/* Each option is listed under the first group whose scope it has. */
static const struct group {
    unsigned scope;
    const char *title;
} groups[] = {
    {FOR_LIBRARY, "Checking"},
    {FOR_RUN, "Command only"},
    {FOR_COMPARE | FOR_CTEST, "Comparing and ctest"},
};

static const char environment_meaning[] =
    "The checking options as name=value items parted by colons, as in "
    "expect=per-thread:log_dir=out. A bare LD_PRELOAD=libstreamsan.so reads them too. The command "
    "line wins.";

static const char status_meaning[] =
    "A command's own failure status or signal is kept. Otherwise: 66 (--error-exitcode) if "
    "findings fail the run or the modes of a comparison differ; 2 for bad usage, or if the "
    "checker cannot vouch for the run, as when a log was lost; and else 0.";

static const struct {
    const char *name, *meaning;
} kinds[] = {
#define KIND(constant, name, meaning) {name, meaning},
#include "src/finding/kinds.def"
#undef KIND
};

/* How one kind of document writes a heading, and a term with its meaning. */
struct layout {
    void (*heading)(struct text *out, const char *title);
    void (*item)(struct text *out, const char *term, const char *meaning);
};

static void write_term(struct text *out, const struct option_row *row)
{
    option_spell(row, FOR_RUN, out);
    if (row->value_name)
        text_printf(out, option_needs_value(row) ? "=%s" : "[=%s]", row->value_name);
}

static void write_meaning(struct text *out, const struct option_row *row)
{
    text_puts(out, row->meaning);
    const char *lead = " Values: ";
    for (size_t i = 0; i < row->choice_count; i++) {
        if (row->choices[i]) {
            text_printf(out, "%s%s", lead, row->choices[i]);
            lead = ", ";
        }
    }
    text_puts(out, row->choices ? "." : "");

    struct options defaults;
    struct text value = {0};
    options_set_defaults(&defaults);
    if (option_needs_value(row))
        option_show(&defaults, row, &value);
    if (value.length)
        text_printf(out, " Default: %s.", text_string(&value));
    text_free(&value);
}

static const struct group *group_of(const struct option_row *row)
{
    for (size_t i = 0; i < COUNT_OF(groups) && !(row->scope & INTERNAL); i++)
        if (row->scope & groups[i].scope)
            return &groups[i];
    return NULL;
}

static void write_options(struct text *out, const struct layout *layout, unsigned scope)
{
    for (const struct group *group = groups; group < groups + COUNT_OF(groups); group++) {
        bool headed = false;
        for (const struct option_row *row = option_rows; row < option_rows + OPTION_COUNT; row++) {
            if (group_of(row) != group || !(row->scope & scope))
                continue;
            if (!headed)
                layout->heading(out, group->title);
            headed = true;
            struct text term = {0};
            struct text meaning = {0};
            write_term(&term, row);
            write_meaning(&meaning, row);
            layout->item(out, text_string(&term), text_string(&meaning));
            text_free(&term);
            text_free(&meaning);
        }
    }
}

/* Fills lines from `column`, where the output now stands, and indents those that follow. */
static void write_wrapped(struct text *out, const char *words, size_t column, size_t indent)
{
    for (bool first = true; *words; first = false) {
        size_t length = strcspn(words, " ");
        if (first ? column >= indent && indent : column + 1 + length > HELP_WIDTH) {
            text_puts(out, "\n");
            column = 0;
        }
        size_t gap = column < indent ? indent - column : column > 0;
        text_printf(out, "%*s%.*s", (int)gap, "", (int)length, words);
        column += gap + length;
        words += length + strspn(words + length, " ");
    }
    text_puts(out, "\n");
}

static void plain_heading(struct text *out, const char *title)
{
    text_printf(out, "\n%s:\n", title);
}

static void plain_item(struct text *out, const char *term, const char *meaning)
{
    text_printf(out, "  %s", term);
    write_wrapped(out, meaning, 2 + strlen(term), HELP_INDENT);
}

void usage_help(struct text *out, unsigned scope)
{
    static const struct layout plain = {plain_heading, plain_item};
    unsigned shown = scope == FOR_RUN ? FOR_COMMANDS : scope;
    text_puts(out, "streamsan checks how a CUDA program uses streams.\n\nUsage:\n");
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (forms[i].scope & shown) {
            text_printf(out, "  %s\n", forms[i].synopsis);
            write_wrapped(out, forms[i].meaning, 0, 6);
        }
    }
    write_options(out, &plain, shown);
    plain_heading(out, "Environment");
    plain_item(out, "STREAMSAN_OPTIONS", environment_meaning);
    plain_heading(out, "Exit status");
    write_wrapped(out, status_meaning, 0, 2);
}

static void roff_line(struct text *out, const char *request, const char *words)
{
    text_puts(out, request);
    for (; *words; words++) {
        if (*words == '-')
            text_puts(out, "\\");
        text_add(out, words, 1);
    }
    text_puts(out, "\n");
}

static void roff_heading(struct text *out, const char *title)
{
    roff_line(out, ".SS ", title);
}

static void roff_item(struct text *out, const char *term, const char *meaning)
{
    roff_line(out, ".TP\n.B ", term);
    roff_line(out, "", meaning);
}

void usage_manual(struct text *out)
{
    static const struct layout roff = {roff_heading, roff_item};
    text_puts(out, ".TH STREAMSAN 1 \"\" \"streamsan " STREAMSAN_VERSION "\" \"User Commands\"\n"
                   ".nh\n.ad l\n.SH NAME\n"
                   "streamsan, streamsan\\-ctest \\- check how a CUDA program uses streams\n"
                   ".SH SYNOPSIS\n");
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        roff_item(out, forms[i].synopsis, forms[i].meaning);
    roff_line(out, ".SH DESCRIPTION\n",
              "streamsan is preloaded into an unmodified program, sees each stream-ordered CUDA "
              "call, and reports what is wrong on standard error, with backtraces. An error is a "
              "real bug or breaks a policy that you chose; what is inferred is a warning. Only the "
              "options marked intrusive change what the program does.");
    text_puts(out, ".SH OPTIONS\n");
    write_options(out, &roff, FOR_COMMANDS);
    text_puts(out, ".SH FINDINGS\n");
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        roff_item(out, kinds[i].name, kinds[i].meaning);
    text_puts(out, ".SH ENVIRONMENT\n");
    roff_item(out, "STREAMSAN_OPTIONS", environment_meaning);
    roff_item(out, "STREAMSAN_SANITIZER_API",
              "Folders, parted by colons, in which --thorough and --exact look first for NVIDIA's "
              "libsanitizer-public.so.");
    roff_item(out, "NO_COLOR", "If it is set and not empty, reports have no colour.");
    roff_line(out, ".SH EXIT STATUS\n", status_meaning);
    roff_line(out, ".SH SEE ALSO\n", "ctest(1), ld.so(8), compute-sanitizer");
    roff_line(out, ".PP\n", "The full manual is in share/doc/streamsan, in the installed tree.");
}

static void markdown_heading(struct text *out, const char *title)
{
    text_printf(out, "\n## %s\n\n| Option | Meaning |\n|---|---|\n", title);
}

static void markdown_item(struct text *out, const char *term, const char *meaning)
{
    text_printf(out, "| `%s` | %s |\n", term, meaning);
}

void usage_markdown(struct text *out)
{
    static const struct layout markdown = {markdown_heading, markdown_item};
    write_options(out, &markdown, FOR_COMMANDS);
}
