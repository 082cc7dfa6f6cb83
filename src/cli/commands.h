/* The subcommands. Each takes the words after its name, and ends the program. */
#pragma once

_Noreturn void command_run(char *const *words);
_Noreturn void command_report(char *const *words);
_Noreturn void command_compare(char *const *words);

/* The steps of streamsan-ctest and of the CMake package; not for direct use. */
_Noreturn void command_ctest_setup(char *const *words);
_Noreturn void command_ctest_test(char *const *words);
_Noreturn void command_ctest_run(char *const *words);
_Noreturn void command_ctest_discovered(char *const *words);
