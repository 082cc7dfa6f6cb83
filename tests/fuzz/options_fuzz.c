/* Bad options get a message, and good ones survive being passed from the command to the library. */
#include "src/options/table.h"
#include "tests/fuzz/fuzz.h"

static void check_round_trip(const struct options *options)
{
    struct text first = {0}, second = {0}, error = {0};
    struct options again;
    options_set_defaults(&again);
    options_format(options, &first);
    bool parsed = options_parse(&again, text_string(&first), &error);
    assert(parsed);
    options_format(&again, &second);
    assert(strcmp(text_string(&first), text_string(&second)) == 0);
    options_free(&again);
    text_free(&first);
    text_free(&second);
    text_free(&error);
}

static bool parse_lines_as_arguments(struct options *options, char *input, struct text *error)
{
    enum { MOST_WORDS = 16 };
    char *words[MOST_WORDS + 1] = {0};
    for (int i = 0; i < MOST_WORDS && input; i++)
        words[i] = strsep(&input, "\n");
    return options_parse_arguments(options, words, FOR_RUN, error) >= 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *input = input_string(data, size);
    struct text error = {0};
    struct options options;
    options_set_defaults(&options);
    if (input[0] == '-' ? parse_lines_as_arguments(&options, input, &error)
                        : options_parse(&options, input, &error))
        check_round_trip(&options);
    else
        assert(error.length > 0);
    options_free(&options);
    text_free(&error);
    free(input);
    return 0;
}
