/* A JNI library with a static runtime that is unpacked, loaded and deleted. */
#include <unistd.h>

#include "tests/hosts/check.h"

#define NEED_JAVA()                                                                                \
    SKIP_UNLESS(have_program("java") && file_exists(plain_host("JniHost.class")),                  \
                "no JDK is installed")

/* -Xbatch compiles hot() before it calls CUDA, so that the stack holds compiled frames. */
static const char *java(const char *classes, const char *library)
{
    return format("java -Xbatch -XX:-UsePerfData -cp %s JniHost %s", classes, library);
}

static enum greatest_test_res names_the_hidden_function(const struct run *result)
{
    const json_t *finding = find_finding(result, "wrong-stream", "error", "Java_JniHost_fill");
    const json_t *frame = find_frame(finding, "fill_with_runtime");
    ASSERT_CONTAINS(string_of(frame, "file"), "fill_runtime.c");
    struct run line = run("grep -n CHOSEN_STREAM tests/hosts/fill_runtime.c");
    ASSERT_EQ_FMT(strtol(line.out, NULL, 10), number_of(frame, "line"), "%ld");
    ASSERT_CONTAINS(result->out, "handlers unchanged: true\nnull reference: caught\n");
    PASS();
}

TEST deleted_jni_library(const char *variant)
{
    NEED_JAVA();
    const char *command = java(plain_host(""), host(variant, "libjni.so"));
    CHECK_CALL(sees_and_harms_nothing(variant, command, "fill_with_runtime"));
    return names_the_hidden_function(&faulty_run);
}

/* Only root may read a deleted file through /proc/self/map_files. */
TEST deleted_jni_library_as_an_unprivileged_user(const char *variant)
{
    NEED_VARIANT(variant);
    NEED_JAVA();
    const bool root = geteuid() == 0;
    SKIP_UNLESS(!root || have_program("setpriv"), "setpriv is not installed");
    const char *folder = scratch_folder();
    ASSERT_EQ(0, run("cd %s && cp -R bin lib hosts/JniHost.class %s %s %s && chmod -R a+rwX %s",
                     built(""), on_gpu(variant) ? "" : "cuda/standin/libcuda.so.1",
                     host(variant, "libjni.so"), folder, folder)
                     .status);
    struct run result =
        run("cd %s && FAULT=1 TMPDIR=$PWD LD_LIBRARY_PATH=$PWD:$LD_LIBRARY_PATH %s "
            "bin/streamsan --expect=per-thread --json=result.json -- %s",
            folder, root ? "setpriv --reuid=65534 --regid=65534 --clear-groups" : "",
            java(".", "libjni.so"));
    ASSERT_EQ_FMT(FINDINGS_STATUS, result.status, "%d");
    result.json = read_json(format("%s/result.json", folder));
    return names_the_hidden_function(&result);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_WITH_RUNTIME("static", deleted_jni_library);
    RUN_WITH_RUNTIME("static", deleted_jni_library_as_an_unprivileged_user);
    GREATEST_MAIN_END();
}
