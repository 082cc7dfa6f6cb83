/* Our own implementation of the part of greatest's interface that the tests use, for machines
 * without <greatest.h>. Add a macro only if greatest has it too. Include test.h, not this. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum greatest_test_res {
    GREATEST_TEST_RES_FAIL = -1,
    GREATEST_TEST_RES_PASS,
    GREATEST_TEST_RES_SKIP,
};

void harness_begin(int argc, char **argv);
int harness_end(void);
void harness_run_suite(const char *name, void (*suite)(void));
bool harness_start_test(const char *name);
void harness_finish_test(enum greatest_test_res outcome);
enum greatest_test_res harness_note(enum greatest_test_res outcome, const char *message,
                                    const char *file, int line);
bool harness_same_string(const char *expected, const char *actual, size_t limit);

/* The callbacks last until the end of the suite, the suffix for one test. */
void SET_SETUP(void (*callback)(void *), void *data);
void SET_TEARDOWN(void (*callback)(void *), void *data);
void greatest_set_test_suffix(const char *suffix);

#define TEST static enum greatest_test_res
#define SUITE(name) void name(void)
#define SUITE_EXTERN(name) void name(void)
#define RUN_SUITE(name) harness_run_suite(#name, name)
#define RUN_TEST(name) HARNESS_RUN(#name, name())
#define RUN_TEST1(name, argument) HARNESS_RUN(#name, name(argument))
#define RUN_TESTp(name, ...) HARNESS_RUN(#name, name(__VA_ARGS__))
#define HARNESS_RUN(title, call) (harness_start_test(title) ? harness_finish_test(call) : (void)0)

#define GREATEST_MAIN_DEFS() extern int harness_needs_no_definitions
#define GREATEST_MAIN_BEGIN() harness_begin(argc, argv)
#define GREATEST_MAIN_END() return harness_end()

#define PASSm(message) return harness_note(GREATEST_TEST_RES_PASS, message, __FILE__, __LINE__)
#define FAILm(message) return harness_note(GREATEST_TEST_RES_FAIL, message, __FILE__, __LINE__)
#define SKIPm(message) return harness_note(GREATEST_TEST_RES_SKIP, message, __FILE__, __LINE__)
#define PASS() PASSm(NULL)
#define FAIL() FAILm(NULL)
#define SKIP() SKIPm(NULL)

/* Calls a function that holds assertions, and ends the test unless it passed. */
#define CHECK_CALL(call)                                                                           \
    do {                                                                                           \
        enum greatest_test_res harness_outcome = (call);                                           \
        if (harness_outcome != GREATEST_TEST_RES_PASS)                                             \
            return harness_outcome;                                                                \
    } while (0)

#define ASSERTm(message, condition)                                                                \
    do {                                                                                           \
        if (!(condition))                                                                          \
            FAILm(message);                                                                        \
    } while (0)

#define ASSERT_EQ_FMTm(message, expected, actual, format)                                          \
    do {                                                                                           \
        if ((expected) != (actual)) {                                                              \
            printf("  expected " format ", got " format "\n", expected, actual);                   \
            FAILm(message);                                                                        \
        }                                                                                          \
    } while (0)

#define ASSERT_FALSEm(message, condition) ASSERTm(message, !(condition))
#define ASSERT_EQm(message, expected, actual) ASSERTm(message, (expected) == (actual))
#define ASSERT_NEQm(message, left, right) ASSERTm(message, (left) != (right))
#define ASSERT_STR_EQm(message, expected, actual)                                                  \
    ASSERTm(message, harness_same_string(expected, actual, (size_t)-1))

#define ASSERT(condition) ASSERTm(#condition, condition)
#define ASSERT_FALSE(condition) ASSERT_FALSEm(#condition, condition)
#define ASSERT_EQ(expected, actual) ASSERT_EQm(#expected " != " #actual, expected, actual)
#define ASSERT_NEQ(left, right) ASSERT_NEQm(#left " == " #right, left, right)
#define ASSERT_GT(left, right) ASSERTm(#left " <= " #right, (left) > (right))
#define ASSERT_GTE(left, right) ASSERTm(#left " < " #right, (left) >= (right))
#define ASSERT_LT(left, right) ASSERTm(#left " >= " #right, (left) < (right))
#define ASSERT_LTE(left, right) ASSERTm(#left " > " #right, (left) <= (right))
#define ASSERT_EQ_FMT(expected, actual, format)                                                    \
    ASSERT_EQ_FMTm(#expected " != " #actual, expected, actual, format)
#define ASSERT_STR_EQ(expected, actual) ASSERT_STR_EQm(#expected " != " #actual, expected, actual)
#define ASSERT_STRN_EQ(expected, actual, size)                                                     \
    ASSERTm(#expected " != " #actual, harness_same_string(expected, actual, size))
#define ASSERT_MEM_EQ(expected, actual, size)                                                      \
    ASSERTm(#expected " != " #actual, memcmp(expected, actual, size) == 0)
