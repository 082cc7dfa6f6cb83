/* A parser for the Itanium C++ ABI's mangling grammar. Of each type it keeps only whether it is
 * const or a pointer, but it must walk all of the name: later parameters refer by number to earlier
 * components (S_, S0_, ...) and to template arguments (T_, T0_, ...). */
#include "src/model/kernel/signature.h"

#include "src/model/limits.h"
#include "src/support/common.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_TYPES = 8192, MAX_DEPTH = 128, MAX_ARGUMENTS = 512 };

enum form { FORM_OTHER, FORM_CONST, FORM_POINTER, FORM_PARAMETER, FORM_PACK, FORM_EXPANSION };

/* Types are indexes into parser.types; 0 is any type of no interest. */
struct type {
    enum form form;
    unsigned inner; /* the type it is made of; a pack's first member; a parameter's number */
    unsigned next;  /* as a member of a pack, it is wrapped in a FORM_OTHER that has this link */
};

struct parser {
    const char *at;
    bool failed;
    unsigned depth, type_count, substitution_count, argument_count;
    struct type types[MAX_TYPES];
    unsigned substitutions[MAX_TYPES];
    unsigned arguments[MAX_ARGUMENTS]; /* of the function template */
};

/* What the end of a function's name tells. */
struct name {
    bool outermost;   /* its template arguments are those that T_ refers to */
    bool is_template; /* so its return type is mangled */
};

static unsigned parse_type(struct parser *p);
static unsigned parse_argument(struct parser *p);
static void parse_expression(struct parser *p);
static void parse_name(struct parser *p, struct name *name);

static void fail(struct parser *p)
{
    p->failed = true;
    p->at = "";
}

static bool accept(struct parser *p, const char *word)
{
    size_t length = strlen(word);
    if (strncmp(p->at, word, length) != 0)
        return false;
    p->at += length;
    return true;
}

static bool next_is(const struct parser *p, const char *letters)
{
    return *p->at && strchr(letters, *p->at);
}

static bool accept_any(struct parser *p, const char *letters)
{
    bool found = next_is(p, letters);
    p->at += found;
    return found;
}

static void expect(struct parser *p, const char *word)
{
    if (!accept(p, word))
        fail(p);
}

/* The condition of a loop over items that end with E. */
static bool more(struct parser *p)
{
    if (!*p->at)
        fail(p);
    return !p->failed && !accept(p, "E");
}

static bool descend(struct parser *p)
{
    if (++p->depth > MAX_DEPTH)
        fail(p);
    return !p->failed;
}

static const char digits[] = "0123456789";

static unsigned parse_number(struct parser *p)
{
    unsigned number = 0;
    while (next_is(p, digits) && number < 100000000)
        number = 10 * number + (unsigned)(*p->at++ - '0');
    return number;
}

/* "_" is 0, and a number before it is one more than it says. */
static unsigned parse_index(struct parser *p, unsigned base)
{
    static const char figures[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if (accept(p, "_"))
        return 0;
    unsigned index = 0;
    while (next_is(p, figures) && index < MAX_TYPES)
        index = base * index + (unsigned)(strchr(figures, *p->at++) - figures);
    expect(p, "_");
    return index + 1;
}

static unsigned make(struct parser *p, enum form form, unsigned inner)
{
    if (p->type_count == MAX_TYPES) {
        fail(p);
        return 0;
    }
    p->types[p->type_count] = (struct type){form, inner, 0};
    return p->type_count++;
}

static unsigned remember(struct parser *p, unsigned type)
{
    if (p->substitution_count == MAX_TYPES)
        fail(p);
    else
        p->substitutions[p->substitution_count++] = type;
    return type;
}

/* After the S. */
static unsigned parse_substitution(struct parser *p)
{
    if (accept_any(p, "absiod"))
        return 0;
    unsigned index = parse_index(p, 36);
    if (index < p->substitution_count)
        return p->substitutions[index];
    fail(p);
    return 0;
}

static void parse_source_name(struct parser *p)
{
    size_t length = parse_number(p);
    if (!length || strnlen(p->at, length) < length)
        fail(p);
    else
        p->at += length;
}

/* If there are any. */
static bool parse_arguments(struct parser *p, bool outermost)
{
    if (!accept(p, "I"))
        return false;
    if (outermost)
        p->argument_count = 0;
    while (more(p)) {
        unsigned argument = parse_argument(p);
        if (outermost && p->argument_count == MAX_ARGUMENTS)
            fail(p);
        else if (outermost)
            p->arguments[p->argument_count++] = argument;
    }
    return true;
}

static void parse_types(struct parser *p)
{
    while (more(p))
        parse_type(p);
}

static void parse_unqualified_name(struct parser *p)
{
    accept(p, "L");
    if (next_is(p, digits)) {
        parse_source_name(p);
    } else if (accept(p, "Ut")) {
        parse_index(p, 10);
    } else if (accept(p, "Ul")) {
        parse_types(p);
        parse_index(p, 10);
    } else if (accept(p, "cv")) {
        parse_type(p);
    } else if (next_is(p, "CDacdegilmnopqrs") && p->at[1]) {
        p->at += 2; /* a constructor, destructor or operator */
    } else {
        fail(p);
    }
    while (accept(p, "B"))
        parse_source_name(p);
}

static unsigned parse_prefix_component(struct parser *p)
{
    if (accept(p, "T"))
        return make(p, FORM_PARAMETER, parse_index(p, 10));
    if (accept(p, "Dt") || accept(p, "DT")) {
        parse_expression(p);
        expect(p, "E");
    } else {
        parse_unqualified_name(p);
    }
    return 0;
}

/* After the N. Each prefix of the name is a substitution, but not the whole. */
static void parse_nested_name(struct parser *p, struct name *name)
{
    while (accept_any(p, "rVKRO"))
        continue;
    while (more(p)) {
        if (accept(p, "M") || accept(p, "St"))
            continue;
        if (accept(p, "S")) {
            parse_substitution(p);
            continue;
        }
        name->is_template = parse_arguments(p, name->outermost);
        unsigned type = name->is_template ? 0 : parse_prefix_component(p);
        if (*p->at != 'E')
            remember(p, type);
    }
}

/* After the Z: a function, and something declared in it. */
static void parse_local_name(struct parser *p, struct name *name)
{
    parse_name(p, &(struct name){0});
    parse_types(p);
    if (accept(p, "d"))
        parse_index(p, 10);
    if (!accept(p, "s"))
        parse_name(p, name);
    if (accept(p, "__"))
        parse_index(p, 10);
    else if (*p->at == '_' && p->at[1] && strchr(digits, p->at[1]))
        p->at += 2;
}

static void parse_name(struct parser *p, struct name *name)
{
    if (!descend(p))
        return;
    if (accept(p, "N")) {
        parse_nested_name(p, name);
    } else if (accept(p, "Z")) {
        parse_local_name(p, name);
    } else {
        if (!accept(p, "St") && accept(p, "S")) {
            parse_substitution(p);
        } else {
            parse_unqualified_name(p);
            if (*p->at == 'I')
                remember(p, 0);
        }
        name->is_template = parse_arguments(p, name->outermost);
    }
    p->depth--;
}

/* After the L. */
static void parse_literal(struct parser *p)
{
    if (accept(p, "_Z") || accept(p, "Z")) {
        parse_name(p, &(struct name){0});
        parse_types(p);
        return;
    }
    parse_type(p);
    p->at += strcspn(p->at, "E");
    expect(p, "E");
}

static unsigned parse_pack(struct parser *p)
{
    unsigned pack = make(p, FORM_PACK, 0), *link = &p->types[pack].inner;
    while (more(p)) {
        unsigned member = make(p, FORM_OTHER, parse_argument(p));
        *link = member;
        link = &p->types[member].next;
    }
    return pack;
}

static unsigned parse_argument(struct parser *p)
{
    unsigned argument = 0;
    if (!descend(p))
        return 0;
    if (accept(p, "L")) {
        parse_literal(p);
    } else if (accept(p, "X")) {
        parse_expression(p);
        expect(p, "E");
    } else if (accept_any(p, "JI")) {
        argument = parse_pack(p);
    } else {
        argument = parse_type(p);
    }
    p->depth--;
    return argument;
}

static void parse_simple_id(struct parser *p)
{
    accept(p, "on");
    parse_unqualified_name(p);
    parse_arguments(p, false);
}

/* After the sr: a name whose scope depends on a template argument. */
static void parse_unresolved_name(struct parser *p)
{
    if (next_is(p, digits)) {
        while (more(p))
            parse_simple_id(p);
    } else {
        parse_type(p);
    }
    parse_simple_id(p);
}

/* The operands of each operator: e is an expression, t a type, and * expressions up to an E. */
static const struct {
    const char *codes, *operands;
} operators[] = {
    {"nt ng ps ad de co sz az sp sZ nx te pp mm ", "e"},
    {"pl mi ml dv rm an or eo ls rs eq ne lt gt le ge aa oo cm ix ss dt pt ds aS ", "ee"},
    {"qu ", "eee"},
    {"st at ti ", "t"},
    {"sc dc rc cc cv ", "te"},
    {"cl il ", "*"},
    {"tl ", "t*"},
    {"_", "*"}, /* the list form of a conversion's operand */
};

static const char *accept_operator(struct parser *p)
{
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        for (const char *code = operators[i].codes; *code; code += strnlen(code, 3)) {
            if (accept(p, (char[]){code[0], code[1], '\0'}))
                return operators[i].operands;
        }
    }
    return NULL;
}

static void parse_operands(struct parser *p, const char *operands)
{
    for (; *operands; operands++) {
        if (*operands == 't')
            parse_type(p);
        else if (*operands == 'e')
            parse_expression(p);
        else
            while (more(p))
                parse_expression(p);
    }
}

static void parse_expression(struct parser *p)
{
    if (!descend(p))
        return;
    accept(p, "gs");
    const char *operands = accept_operator(p);
    if (operands) {
        parse_operands(p, operands);
    } else if (accept(p, "L")) {
        parse_literal(p);
    } else if (accept(p, "T") || accept(p, "fpK") || accept(p, "fp")) {
        parse_index(p, 10);
    } else if (accept(p, "sr")) {
        parse_unresolved_name(p);
    } else {
        parse_simple_id(p);
    }
    p->depth--;
}

/* After the D. */
static unsigned parse_extended_type(struct parser *p)
{
    if (accept(p, "p"))
        return remember(p, make(p, FORM_EXPANSION, parse_type(p)));
    if (accept_any(p, "tT")) {
        parse_expression(p);
        expect(p, "E");
        return remember(p, 0);
    }
    if (accept(p, "v")) {
        parse_index(p, 10);
        parse_type(p);
        return remember(p, 0);
    }
    if (accept(p, "o"))
        return parse_type(p);
    if (accept(p, "F")) {
        parse_number(p);
        accept_any(p, "_bx");
    } else if (!accept_any(p, "defhisuacn")) {
        fail(p);
    }
    return 0;
}

/* After the A. An array is const if its elements are. */
static unsigned parse_array(struct parser *p)
{
    if (next_is(p, digits))
        parse_number(p);
    else if (*p->at != '_')
        parse_expression(p);
    expect(p, "_");
    return parse_type(p);
}

/* After the F. */
static void parse_function_type(struct parser *p)
{
    accept(p, "Y");
    while (!accept(p, "RE") && !accept(p, "OE") && more(p))
        parse_type(p);
}

/* The types that count as a substitution once they are complete. */
static unsigned parse_compound_type(struct parser *p)
{
    if (next_is(p, "rVK")) {
        accept(p, "r");
        accept(p, "V");
        return accept(p, "K") ? make(p, FORM_CONST, parse_type(p)) : parse_type(p);
    }
    if (accept_any(p, "PRO"))
        return make(p, FORM_POINTER, parse_type(p));
    if (accept(p, "A"))
        return parse_array(p);
    if (accept(p, "F")) {
        parse_function_type(p);
    } else if (accept(p, "M")) {
        parse_operands(p, "tt");
    } else if (accept_any(p, "CG")) {
        parse_type(p);
    } else {
        accept(p, "u");
        parse_name(p, &(struct name){0});
    }
    return 0;
}

static unsigned parse_type(struct parser *p)
{
    unsigned type = 0;
    if (!descend(p) || accept_any(p, "vwbcahstijlmxynofdegz")) {
        type = 0;
    } else if (accept(p, "D")) {
        type = parse_extended_type(p);
    } else if (*p->at == 'T' || (*p->at == 'S' && p->at[1] != 't')) {
        type = *p->at++ == 'S' ? parse_substitution(p)
                               : remember(p, make(p, FORM_PARAMETER, parse_index(p, 10)));
        if (parse_arguments(p, false))
            type = remember(p, 0);
    } else {
        type = remember(p, parse_compound_type(p));
    }
    p->depth--;
    return type;
}

/* Replaces a template parameter by its argument, and a pack by its member number `member`. Sets
 * `*spent` if the pack has no such member. */
static const struct type *resolve(const struct parser *p, unsigned index, unsigned member,
                                  bool *spent)
{
    const struct type *type = &p->types[index];
    if (type->form == FORM_PARAMETER)
        type = &p->types[type->inner < p->argument_count ? p->arguments[type->inner] : 0];
    if (type->form != FORM_PACK)
        return type;
    for (index = type->inner; index && member; member--)
        index = p->types[index].next;
    *spent = !index;
    return &p->types[p->types[index].inner];
}

static enum parameter_type classify(const struct parser *p, unsigned index, unsigned member,
                                    bool *spent)
{
    const struct type *type = resolve(p, index, member, spent);
    for (int depth = 0; type->form == FORM_CONST && depth < MAX_DEPTH; depth++)
        type = resolve(p, type->inner, member, spent);
    if (type->form != FORM_POINTER)
        return PARAMETER_OTHER;
    type = resolve(p, type->inner, member, spent);
    if (type->form != FORM_CONST)
        return PARAMETER_POINTER;
    resolve(p, type->inner, member, spent);
    return PARAMETER_CONST_POINTER;
}

static bool read_parameters(struct parser *p, enum parameter_type *types, size_t count)
{
    struct name name = {.outermost = true};
    expect(p, "_Z");
    parse_name(p, &name);
    if (name.is_template)
        parse_type(p);
    size_t found = 0;
    if (accept(p, "v"))
        return !count && !*p->at;
    while (*p->at && *p->at != '.' && *p->at != '$') {
        unsigned index = parse_type(p);
        const struct type *type = &p->types[index];
        bool expands = type->form == FORM_EXPANSION, spent = false;
        for (unsigned member = 0; expands || !member; member++) {
            enum parameter_type each = classify(p, expands ? type->inner : index, member, &spent);
            if (spent)
                break;
            if (found == count)
                return false;
            types[found++] = each;
        }
    }
    return !p->failed && found == count;
}

bool signature_read(const char *mangled, enum parameter_type *types, size_t count)
{
    struct parser *p = mangled ? model_calloc(1, sizeof *p) : NULL;
    if (p) {
        p->at = mangled;
        p->type_count = 1;
    }
    bool read = p && read_parameters(p, types, count);
    free(p);
    for (size_t i = 0; !read && i < count; i++)
        types[i] = PARAMETER_OTHER;
    return read;
}
