/* Which calls a finding's timeline holds, and when it is kept. */
#include "tests/support/test.h"

#define SCENES built("cuda/standin-static/page/scenes")

static json_t *timeline_in(const struct run *result)
{
    return json_object_get(find_finding(result, NULL, NULL, NULL), "timeline");
}

static bool has(const json_t *object, const char *key)
{
    return json_object_get(object, key) != NULL;
}

/* "+3 " for calls left out, the lane, the name without "cuda", "*" if it is marked, and what it
 * waits for: "<N" for call N, "<lane N" or "<none". */
static const char *call_words(const json_t *call)
{
    const char *name = string_of(call, "name");
    const char *awaited = has(call, "record")       ? format("<%ld", number_of(call, "record"))
                          : has(call, "stream")     ? format("<lane %ld", number_of(call, "stream"))
                          : has(call, "unrecorded") ? "<none"
                                                    : "";
    return format("%s%ld:%s%s%s",
                  has(call, "skipped") ? format("+%ld ", number_of(call, "skipped")) : "",
                  number_of(call, "lane"), strncmp(name, "cuda", 4) ? name : name + 4,
                  has(call, "marked") ? "*" : "", awaited);
}

static const char *outline(const json_t *timeline)
{
    const json_t *calls = json_object_get(timeline, "calls");
    const char *words = "";
    for (size_t i = 0; i < json_array_size(calls); i++)
        words = format("%s%s%s", words, i ? ", " : "", call_words(json_array_get(calls, i)));
    return words;
}

TEST shows_the_calls_that_matter(const char *scene, const char *expected)
{
    struct run result = run_checked("--timeline -- %s %s", SCENES, scene);
    ASSERT_EQ(1, count_findings(&result, NULL, NULL));
    ASSERT_STR_EQ(expected, outline(timeline_in(&result)));
    ASSERT_EQ(strcmp(scene, "forgotten") == 0,
              json_is_true(json_object_get(timeline_in(&result), "truncated")));
    PASS();
}

TEST records_and_waits_have_their_lines(void)
{
    struct run result = run_checked("--timeline -- %s early-record", SCENES);
    const json_t *calls = json_object_get(timeline_in(&result), "calls");
    const json_t *record = json_object_get(json_array_get(calls, 1), "site");
    const json_t *wait = json_object_get(json_array_get(calls, 3), "site");
    ASSERT_CONTAINS(string_of(record, "function"), "record_too_early");
    ASSERT_EQ(number_of(record, "line") + 2, number_of(wait, "line"));
    PASS();
}

TEST starts_at_the_last_wait_for_the_device(void)
{
    struct run result = run_checked("--timeline -- %s fixed loop", SCENES);
    ASSERT_STR_EQ("0:DeviceSynchronize, 1:MemsetAsync*, 1:MemsetAsync, 2:MemcpyAsync*",
                  outline(timeline_in(&result)));
    PASS();
}

TEST guarded_access_is_on_the_lane_of_the_cpu(const char *scene, const char *expected)
{
    struct run result = run_checked("--guard --timeline -- %s %s", SCENES, scene);
    ASSERT_STR_EQ(expected, outline(timeline_in(&result)));
    PASS();
}

TEST fixed_twin_stays_silent(void)
{
    struct run result = run_checked("--timeline -- %s fixed", SCENES);
    ASSERT_EQ(0, result.status);
    ASSERT_EQ(0, count_findings(&result, NULL, NULL));
    PASS();
}

/* The options may hold one %s, for a new folder. */
TEST is_kept_only_when_it_may_be_drawn(const char *options, bool kept)
{
    const char *folder = scratch_folder();
    struct run result = run_checked("%s -- %s early-record", format(options, folder), SCENES);
    ASSERT_EQ(1, count_findings(&result, "race", "error"));
    ASSERT_EQ(kept, timeline_in(&result) != NULL);
    PASS();
}

TEST survives_in_the_logs_of_a_bare_preload(void)
{
    const char *folder = scratch_folder();
    run("STREAMSAN_OPTIONS=log_dir=%s LD_PRELOAD=%s %s wrong-sync", folder, CHECKER, SCENES);
    struct run report = run("%s report --json=%s/out.json %s", LAUNCHER, folder, folder);
    report.json = read_json(format("%s/out.json", folder));
    ASSERT_CONTAINS(outline(timeline_in(&report)), "0:StreamSynchronize<lane 2");
    PASS();
}

#define SCENE(scene, expected)                                                                     \
    do {                                                                                           \
        greatest_set_test_suffix(scene);                                                           \
        RUN_TESTp(shows_the_calls_that_matter, scene, expected);                                   \
    } while (0)

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    SCENE("early-record",
          "1:MemsetAsync, 1:EventRecord, 1:MemsetAsync*, 2:StreamWaitEvent<1, 2:MemcpyAsync*");
    SCENE("no-record", "1:MemsetAsync*, 2:StreamWaitEvent<none, 2:MemcpyAsync*");
    SCENE("wrong-sync", "1:MemsetAsync*, 0:StreamSynchronize<lane 2, 2:MemcpyAsync*");
    SCENE("far", "1:MemsetAsync*, 1:MemsetAsync, 1:MemsetAsync, +47 1:MemsetAsync, 2:MemcpyAsync*");
    SCENE("forgotten", "1:MemsetAsync*, +16382 1:MemsetAsync, 2:MemcpyAsync*");
    SCENE("loop", "1:MemsetAsync*, 1:MemsetAsync, 2:MemcpyAsync*");
    SCENE("source", "1:MemcpyAsync*, 0:StreamSynchronize<lane 1");
    SCENE("free",
          "2:MallocAsync, 2:EventRecord, 1:StreamWaitEvent<1, 1:MemsetAsync*, 2:FreeAsync*");
    SCENE("recycle", "1:MemsetAsync*, 0:a pool's free, 0:a pool's allocation, 2:MemsetAsync*");
    SCENE("graph", "1:MemsetAsync*, 2:MemcpyAsync*");
    SCENE("threads", "1:MemsetAsync*, 2:MemsetAsync*");
    RUN_TEST(records_and_waits_have_their_lines);
    RUN_TEST(starts_at_the_last_wait_for_the_device);
    RUN_TESTp(guarded_access_is_on_the_lane_of_the_cpu, "cpu",
              "1:MemcpyAsync*, 0:StreamSynchronize<lane 2, 0:CPU read*");
    RUN_TESTp(guarded_access_is_on_the_lane_of_the_cpu, "source", "1:MemcpyAsync*, 0:CPU write*");
    RUN_TEST(fixed_twin_stays_silent);
    RUN_TESTp(is_kept_only_when_it_may_be_drawn, "--label=%s", false);
    RUN_TESTp(is_kept_only_when_it_may_be_drawn, "--html=%s/page.html", true);
    RUN_TESTp(is_kept_only_when_it_may_be_drawn, "--log-dir=%s", true);
    RUN_TESTp(is_kept_only_when_it_may_be_drawn, "--log-dir=%s --timeline=no", false);
    RUN_TEST(survives_in_the_logs_of_a_bare_preload);
    GREATEST_MAIN_END();
}
