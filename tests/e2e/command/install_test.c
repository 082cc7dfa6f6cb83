/* Installed outside the checkout, from the build, a clone or the tarball, it checks a program. */
#include <sys/utsname.h>

#include "tests/hosts/check.h"

enum { BUILD_SECONDS = 400 };

static const char *faulty_program(void)
{
    return format("%s plain", host("standin-static", "lifecycle"));
}

static enum greatest_test_res reports_file_and_line(struct run result)
{
    ASSERT_EQ_FMT(FINDINGS_STATUS, result.status, "%d");
    ASSERT_CONTAINS(result.err, "error: wrong-stream");
    ASSERT_CONTAINS(result.err, "fill_runtime.c:");
    PASS();
}

static enum greatest_test_res checks_a_program(const char *prefix)
{
    const char *command =
        format("'%s/bin/streamsan' --expect=per-thread %s", prefix, faulty_program());
    ASSERT_EQ_FMT(0, run("cd / && %s", command).status, "%d");
    struct run preload = run("'%s/bin/streamsan' sh -c 'grep streamsan /proc/$$/maps'", prefix);
    ASSERT_CONTAINS(preload.out, format("%s/lib/libstreamsan.so", prefix));
    return reports_file_and_line(run("cd / && FAULT=1 %s", command));
}

TEST install_and_uninstall_under_destdir(void)
{
    const char *stage = scratch_folder();
    /* -o all: the outputs are in use by other tests and must not be rebuilt. */
    const char *make =
        format("make -s -o all BUILD=%s DESTDIR=%s 'PREFIX=/opt/two words'", built(""), stage);
    const char *prefix = format("%s/opt/two words", stage);
    ASSERT_EQ(0, run("%s install && %s install", make, make).status);
    CHECK_CALL(checks_a_program(prefix));
    ASSERT_EQ(0, run("cd '%s' && ls bin/streamsan-ctest include/streamsan.h lib/cmake/streamsan "
                     "lib/pkgconfig/streamsan.pc share/man/man1/streamsan.1",
                     prefix)
                     .status);
    ASSERT_STR_EQ("", run("find %s -name 'libcuda*' -o -name '*_test'", stage).out);

    write_file(format("%s/bin/streamsan-of-the-user", prefix), "");
    ASSERT_EQ(0, run("%s uninstall", make).status);
    ASSERT_STR_EQ("streamsan-of-the-user", run("find %s -type f -printf %%f", stage).out);
    ASSERT_CONTAINS(run("%s uninstall", make).err, "is not installed in");
    PASS();
}

TEST a_prefix_may_hold_a_tilde_and_a_quote(void)
{
    const char *home = scratch_folder();
    const char *make =
        format("HOME=%s make -s -o all BUILD=%s \"PREFIX=~/it's  here\"", home, built(""));
    ASSERT_EQ(0, run("%s install", make).status);
    ASSERT_EQ(0, run("\"%s/it's  here/bin/streamsan\" true", home).status);
    ASSERT_EQ(0, run("%s uninstall", make).status);
    ASSERT_STR_EQ("", run("find %s -type f", home).out);
    PASS();
}

TEST install_from_a_clone(void)
{
    SKIP_UNLESS(run("git rev-parse HEAD").status == 0, "not a git checkout");
    const char *folder = scratch_folder();
    ASSERT_EQ(0, run_within(BUILD_SECONDS,
                            "git clone -q --depth 1 \"file://$PWD\" %s/clone && "
                            "make -s -j2 -C %s/clone install DEPS=\"$PWD/.deps\" CFLAGS=-O0 "
                            "PREFIX=%s/prefix && rm -rf %s/clone",
                            folder, folder, folder, folder)
                     .status);
    return checks_a_program(format("%s/prefix", folder));
}

/* Runs the launcher and a program on the sysroot's glibc 2.28, with no library of this machine. */
static enum greatest_test_res works_on_glibc_2_28(const char *prefix)
{
    const char *folder = scratch_folder();
    const char *program = format("%s/cuda/standin-static/hosts/lifecycle", folder);
    const char *glibc = run("printf %%s \"$(.deps/dist/bin/gcc -print-sysroot)/lib64\"").out;
    ASSERT_EQ(0, run_within(BUILD_SECONDS,
                            "make -s -j2 BUILD=%s CC=\"$PWD/.deps/dist/bin/gcc\" %s && "
                            ".deps/dist/bin/patchelf --set-interpreter %s/ld-2.28.so %s "
                            "%s/bin/streamsan",
                            folder, program, glibc, program, prefix)
                     .status);
    CHECK_CALL(reports_file_and_line(
        run("FAULT=1 LD_LIBRARY_PATH=%s LD_DEBUG=files LD_DEBUG_OUTPUT=%s/loaded "
            "%s/bin/streamsan --expect=per-thread %s plain",
            glibc, folder, prefix, program)));
    struct run loaded = run("grep -h -E 'calling init|opening file' %s/loaded.*", folder);
    ASSERT_CONTAINS(loaded.out, "lib/streamsan/libunwind.so.8");
    ASSERT_CONTAINS(loaded.out, "lib/streamsan/libdw.so.1");
    ASSERT_LACKS(loaded.out, "init: /lib");
    ASSERT_LACKS(loaded.out, "init: /usr/lib");
    PASS();
}

/* ASan's dlopen stands between us and the dynamic linker, which then ignores our search path. */
static enum greatest_test_res uses_its_own_libdw_under_asan(const char *prefix)
{
    const char *program = host("standin-static", "lifecycle_address");
    if (file_exists(program)) {
        struct run loaded = run("FAULT=1 LD_DEBUG=files %s/bin/streamsan --expect=per-thread %s "
                                "plain 2>&1 | grep 'opening file'",
                                prefix, program);
        ASSERT_CONTAINS(loaded.out, "lib/streamsan/libdw.so.1");
    }
    PASS();
}

TEST install_from_the_tarball(void)
{
    SKIP_UNLESS(file_exists(".deps/dist/bin/gcc"), "needs the toolchain from `make dist-deps`");
    const char *prefix = scratch_folder();
    /* The wheel's test shares this build. */
    const char *build = built("tests");
    ASSERT_EQ(0, run_within(BUILD_SECONDS, "flock %s make -s dist BUILD=%s", build, build).status);
    ASSERT_EQ(0,
              run("tar -C %s --strip-components=1 -xzf %s/streamsan-" STREAMSAN_VERSION "-*.tar.gz",
                  prefix, built("tests"))
                  .status);
    ASSERT_LACKS(run("readelf -d %s/bin/* %s/lib/*.so | grep PATH", prefix, prefix).out, ".deps");
    struct run licenses = run("ls %s/share/doc/streamsan/licenses/*/*", prefix);
    ASSERT_CONTAINS(licenses.out, "elfutils");
    ASSERT_CONTAINS(licenses.out, "libunwind");
    CHECK_CALL(checks_a_program(prefix));
    CHECK_CALL(uses_its_own_libdw_under_asan(prefix));
    return works_on_glibc_2_28(prefix);
}

/* Runs make where CUDA's headers and Jansson's seem to be missing. */
static struct run make_without_headers(const char *folder, const char *arguments)
{
    write_file(format("%s/cuda.h", folder), "#error hidden\n");
    write_file(format("%s/jansson.h", folder), "#error hidden\n");
    return run("make CPPFLAGS=-I%s DEPS=%s/deps BUILD=%s/build %s", folder, folder, folder,
               arguments);
}

TEST plain_make_names_what_is_missing_and_fetches_nothing(void)
{
    const char *folder = scratch_folder();
    struct run result = make_without_headers(folder, "");
    ASSERT_EQ(2, result.status);
    ASSERT_CONTAINS(result.err, "missing: CUDA 12 or 13 headers");
    ASSERT_CONTAINS(result.err, "Jansson");
    ASSERT_CONTAINS(result.err, "make deps");
    ASSERT_FALSE(file_exists(format("%s/deps", folder)));
    PASS();
}

TEST failed_fetch_prints_the_command_to_run(void)
{
    const char *folder = scratch_folder();
    ASSERT_EQ(0, run("cd %s && printf '#!/bin/sh\\nexit 1\\n' | tee apt-get >micromamba && "
                     "chmod +x apt-get micromamba",
                     folder)
                     .status);
    struct run result =
        make_without_headers(folder, format("deps MAMBA_EXE= PATH=\"%s:$PATH\"", folder));
    ASSERT_EQ(2, result.status);
    ASSERT_CONTAINS(result.err, "could not get CUDA 12 or 13 headers");
    ASSERT_CONTAINS(result.err, "libjansson-dev");
    ASSERT_CONTAINS(result.err, " && micromamba create ");
    PASS();
}

TEST toolkit_is_found_in(const char *headers, const char *libraries)
{
    const char *folder = scratch_folder();
    struct run found =
        run("make_root() { mkdir -p %s/$1/{bin,%s,%s} && cd %s/$1 && "
            "echo \"#define CUDA_VERSION $2\" >%s/cuda.h && "
            "touch %s/libcudart.so && install -m $3 /dev/null bin/nvcc; }; "
            "(make_root old 11080 755; make_root no_nvcc 13000 644; "
            "make_root whole 12040 755); mk/find-cuda.sh %s/{none,old,no_nvcc,whole}",
            folder, headers, libraries, folder, headers, libraries, folder);
    const char *root = format("%s/whole", folder);
    ASSERT_STR_EQ(format("%s %s/%s %s/%s\n", root, root, headers, root, libraries), found.out);
    PASS();
}

SUITE(toolkit_layouts)
{
    struct utsname system;
    uname(&system);
    RUN_TESTp(toolkit_is_found_in, "include", "lib64");
    RUN_TESTp(toolkit_is_found_in, "include", format("lib/%s-linux-gnu", system.machine));
    RUN_TESTp(toolkit_is_found_in, format("targets/%s-linux/include", system.machine),
              format("targets/%s-linux/lib", system.machine));
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_TEST(install_and_uninstall_under_destdir);
    RUN_TEST(a_prefix_may_hold_a_tilde_and_a_quote);
    RUN_TEST(install_from_a_clone);
    RUN_TEST(install_from_the_tarball);
    RUN_TEST(plain_make_names_what_is_missing_and_fetches_nothing);
    RUN_TEST(failed_fetch_prints_the_command_to_run);
    RUN_SUITE(toolkit_layouts);
    GREATEST_MAIN_END();
}
