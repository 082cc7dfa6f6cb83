#include "src/output/output.h"

#include "src/output/inbox.h"
#include "src/output/log.h"
#include "src/output/terminal.h"

static bool log_only, verbose;

void output_start(const struct options *options)
{
    log_only = options->log_only;
    verbose = options->verbose;
    terminal_start();
    log_start(options);
    inbox_start();
}

void output_after_fork_in_child(void)
{
    terminal_after_fork_in_child();
    log_after_fork_in_child();
}

bool output_prints(void)
{
    return !log_only || !log_is_whole();
}

/* Frees `lines`. */
static void log_with_progress(struct text *lines, const struct totals *totals)
{
    text_puts(lines, "{\"type\":\"progress\",");
    totals_json_members(lines, totals);
    text_puts(lines, "}\n");
    log_write(lines, false);
    text_free(lines);
}

void output_log_progress(const struct totals *totals)
{
    log_with_progress(&(struct text){0}, totals);
}

struct descriptor output_log_finding(const struct record *record, bool is_variant,
                                     const struct totals *totals)
{
    struct text lines = {0};
    text_printf(&lines, "{\"type\":\"%s\",", is_variant ? "variant" : "finding");
    record_json_members(&lines, record);
    /* From this, a launcher can tell that a test framework swallowed the text. */
    struct descriptor shown =
        output_prints() && !is_variant ? terminal_target() : (struct descriptor){0};
    if (shown.open)
        text_printf(&lines, ",\"stderr\":\"%ju:%ju\"", (uintmax_t)shown.device,
                    (uintmax_t)shown.inode);
    else
        text_puts(&lines, ",\"stderr\":null");
    text_puts(&lines, "}\n");
    log_with_progress(&lines, totals);
    return shown;
}

bool output_is_verbose(void)
{
    return verbose;
}

void output_print_finding(const struct record *record, bool is_variant)
{
    if (!output_prints() || (is_variant && !verbose))
        return;
    struct text text = {0};
    struct style style = terminal_style();
    style.verbose = verbose;
    (is_variant ? render_variant : render_record)(&text, record, style);
    terminal_write(&text, false);
    text_free(&text);
}
