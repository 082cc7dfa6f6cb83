#include "src/finding/names.h"

#include <ctype.h>
#include <stdlib.h>

enum { LONG_NAME = 80 };

bool starts_with_any(const char *string, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (starts_with(string, prefixes[i]))
            return true;
    return false;
}

bool contains_any(const char *string, const char *const *parts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strstr(string, parts[i]))
            return true;
    return false;
}

static bool glob_fits(struct span glob, struct span name, bool tied_to_start, bool tied_to_end)
{
    for (;;) {
        const char *star = memchr(glob.start, '*', glob.length);
        size_t length = star ? (size_t)(star - glob.start) : glob.length;
        if (length > name.length)
            return false;
        const char *from = name.start + (!star && tied_to_end ? name.length - length : 0);
        const char *found =
            memmem(from, name.length - (size_t)(from - name.start), glob.start, length);
        if (!found || (tied_to_start && found != name.start))
            return false;
        if (!star)
            return true;
        name = (struct span){found + length, name.length - (size_t)(found - name.start) - length};
        glob = (struct span){star + 1, glob.length - length - 1};
        tied_to_start = false;
    }
}

bool glob_matches(const char *pattern, struct span name)
{
    bool tied_to_start = *pattern == '^';
    struct span glob = span_of(pattern + tied_to_start);
    bool tied_to_end = glob.length && glob.start[glob.length - 1] == '$';
    glob.length -= tied_to_end;
    return glob_fits(glob, name, tied_to_start, tied_to_end);
}

bool glob_matches_whole(struct span glob, struct span name)
{
    return glob_fits(glob, name, true, true);
}

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Drops a balanced group from the end of `name`, if one ends there. */
static struct span without_last_group(struct span name, char open, char close)
{
    if (!name.length || name.start[name.length - 1] != close)
        return name;
    size_t depth = 0;
    for (size_t at = name.length; at--;) {
        if (name.start[at] == close)
            depth++;
        else if (name.start[at] == open && !--depth)
            return (struct span){name.start, at};
    }
    return name;
}

static struct span without_suffix(struct span name, const char *suffix)
{
    size_t length = strlen(suffix);
    if (name.length > length && memcmp(name.start + name.length - length, suffix, length) == 0)
        name.length -= length;
    return name;
}

struct span function_without_parameters(const char *function)
{
    const char *last = strrchr(function, ')');
    if (!last || strstr(last, "::") || strchr(last, '>'))
        return span_of(function);
    return without_last_group((struct span){function, (size_t)(last - function) + 1}, '(', ')');
}

struct span function_qualified(const char *function)
{
    struct span name = function_without_parameters(function);
    size_t start = 0;
    long depth = 0;
    for (size_t at = 0; at < name.length && !starts_with(function + at, "operator"); at++) {
        depth += strchr("<({", function[at]) != NULL;
        depth -= strchr(">)}", function[at]) != NULL;
        if (function[at] == ' ' && !depth)
            start = at + 1;
    }
    return (struct span){function + start, name.length - start};
}

struct span function_identifier(const char *function)
{
    struct span name = without_last_group(function_without_parameters(function), '<', '>');
    name = without_last_group(without_last_group(name, '[', ']'), '(', ')');
    size_t start = name.length;
    while (start && name.start[start - 1] != ':' && name.start[start - 1] != ' ')
        start--;
    return start < name.length ? (struct span){name.start + start, name.length - start}
                               : span_of(function);
}

bool function_is_long(const char *function)
{
    return strlen(function) > LONG_NAME;
}

void function_add_short(struct text *out, const char *function)
{
    if (!function_is_long(function)) {
        text_puts(out, function_qualified(function).start);
        return;
    }
    struct span name = function_qualified(function);
    size_t depth = 0;
    for (const char *at = name.start; at < name.start + name.length; at++) {
        if (*at == '<' && !depth++)
            text_puts(out, "<...>");
        else if (!depth)
            text_add(out, at, 1);
        else if (*at == '>')
            depth--;
    }
}

void function_add_plain(struct text *out, const char *function)
{
    static const char anonymous[] = "(anonymous namespace)::";
    struct span name = function_qualified(function);
    size_t depth = 0;
    for (const char *at = name.start; at < name.start + name.length; at++) {
        if (starts_with(at, anonymous))
            at += strlen(anonymous) - 1;
        else if (strchr("<([", *at))
            depth++;
        else if (!depth)
            text_add(out, at, 1);
        else if (strchr(">)]", *at))
            depth--;
    }
}

bool function_is_template(const char *function)
{
    struct span name = function_qualified(function);
    return memchr(name.start, '<', name.length);
}

bool mangled_add_outline(struct text *out, const char *mangled)
{
    if (!starts_with(mangled, "_Z"))
        return false;
    const char *at = mangled + 2, *separator = "";
    bool nested = *at == 'N';
    at += strspn(at, "NKL");
    while (isdigit((unsigned char)*at) && (nested || !*separator)) {
        char *name;
        size_t length = strtoul(at, &name, 10);
        if (strnlen(name, length) < length)
            break;
        text_puts(out, separator);
        if (starts_with(name, "_GLOBAL__N"))
            text_puts(out, "(anonymous namespace)");
        else
            text_add(out, name, length);
        separator = "::";
        at = name + length;
    }
    if (*separator && *at == 'I')
        text_puts(out, "<...>");
    return *separator;
}

struct span api_without_stream_suffix(const char *symbol)
{
    return without_suffix(without_suffix(span_of(symbol), "_ptsz"), "_ptds");
}

struct span api_as_written(const char *symbol)
{
    struct span name = api_without_stream_suffix(symbol + (starts_with(symbol, "__cuda") ? 2 : 0));
    struct span bare = name;
    while (bare.length && isdigit((unsigned char)bare.start[bare.length - 1]))
        bare.length--;
    struct span unversioned = without_suffix(bare, "_v");
    return bare.length < name.length && unversioned.length < bare.length ? unversioned : name;
}
