/* The entries of the public table that a test runner, such as the pytest plugin, calls between
 * tests. streamsan.h says what each does. */
#pragma once

int test_runner_open_inbox(const char *path);
const char *test_runner_set_expect(const char *value);
void test_runner_wait_for_devices(void);
void test_runner_report_held_back(void);
