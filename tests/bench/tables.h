/* Measures a row and prints it as lines of a table, under that table's heading if it is new. */
#pragma once

#include "tests/bench/measure.h"

enum outcome { MET, MISSED, NOT_JUDGED, FAILED, OUTCOME_COUNT };

enum outcome show_speed(const struct setting *setting, struct effort effort);
enum outcome show_growth(const struct setting *setting, struct effort effort);
enum outcome show_instructions(const struct setting *setting);
