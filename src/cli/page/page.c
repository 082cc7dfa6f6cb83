/* --html: one file that holds the results as JSON, and the style and scripts that show them. */
#include "src/cli/formats/outputs.h"
#include "src/cli/page/page_data.h"

#include <string.h>

#define FILE_OF(name) ".incbin \"src/cli/page/" name "\"\n"
#define EMBED(symbol, files)                                                                       \
    extern const char symbol[];                                                                    \
    __asm__(".pushsection .rodata\n" #symbol ":\n" files ".byte 0\n.popsection")

EMBED(page_markup, FILE_OF("page.html"));
EMBED(page_style, FILE_OF("page.css"));
EMBED(page_script,
      FILE_OF("elements.js") FILE_OF("results.js") FILE_OF("layout.js") FILE_OF("timeline.js")
          FILE_OF("finding.js") FILE_OF("comparison.js") FILE_OF("page.js"));

/* Appends the markup up to `slot`, and returns what follows that. */
static const char *add_up_to(struct text *out, const char *markup, const char *slot)
{
    const char *found = strstr(markup, slot);
    text_add(out, markup, (size_t)(found - markup));
    return found + strlen(slot);
}

/* With no "<", nothing that the program wrote can end the <script> element that holds the JSON. */
static void add_without_markup(struct text *out, const char *json)
{
    for (const char *bracket; (bracket = strchr(json, '<')); json = bracket + 1) {
        text_add(out, json, (size_t)(bracket - json));
        text_puts(out, "\\u003c");
    }
    text_puts(out, json);
}

void format_html(struct text *out, const struct conclusion *conclusion)
{
    json_t *data = page_data(conclusion);
    struct text json = {0};
    text_add_json(&json, data, JSON_COMPACT);
    json_decref(data);

    const char *rest = add_up_to(out, page_markup, "{{style}}");
    text_puts(out, page_style);
    rest = add_up_to(out, rest, "{{results}}");
    add_without_markup(out, text_string(&json));
    rest = add_up_to(out, rest, "{{script}}");
    text_puts(out, page_script);
    text_puts(out, rest);
    text_free(&json);
}
