#include "src/cli/commands.h"
#include "src/cli/launch/child.h"
#include "src/support/common.h"

#include <string.h>

static const struct {
    const char *name;
    void (*start)(char *const *words);
} subcommands[] = {
    {"compare", command_compare},         {"report", command_report},
    {"ctest-setup", command_ctest_setup}, {"ctest-test", command_ctest_test},
    {"ctest-run", command_ctest_run},     {"ctest-discovered", command_ctest_discovered},
};

int main(int argc, char **argv)
{
    launcher_prepare(argv);
    for (size_t i = 0; argc > 1 && i < COUNT_OF(subcommands); i++)
        if (strcmp(argv[1], subcommands[i].name) == 0)
            subcommands[i].start(argv + 2);
    command_run(argv + (argc > 0));
}
