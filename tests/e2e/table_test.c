/* Compares the call table with the installed toolkit and with the newest runtime on PyPI, so that
 * it cannot go stale unseen. OTHER_CUDA_HOME names a toolkit to take the installed one's place. */
#include "interpose/table/harmless.h"
#include "interpose/table/table.h"
#include "tests/support/test.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_PARAMETERS = 32 };

#define ROLE_NAME(position, role) #role
static const struct signature {
    const char *symbol;
    enum library library;
    const char *roles[12];
} table[] = {
#define SYMBOL(id, symbol, library, flavour, traits, translator, ...)                              \
    {symbol, LIBRARY_##library, {EACH(ROLE_NAME, __VA_ARGS__)}},
#include "interpose/table/symbols.h"
};

/* The roles that a parameter must have, by a word in its declaration. The first match decides. */
static const struct {
    const char *declared, *role;
    bool names_stream;
} role_of_type[] = {
    {"CUlaunchConfig", "config", true},
    {"cudaLaunchConfig_t", "config", true},
    {"CUDA_GRAPH_INSTANTIATE_PARAMS", "upload", true},
    {"cudaGraphInstantiateParams", "upload", true},
    {"CUDA_LAUNCH_PARAMS", "launch_list", true},
    {"cudaLaunchParams", "launch_list", true},
    {"CUstream ", "stream", true},
    {"cudaStream_t ", "stream", true},
    {"dim3 ", "dim3", false},
    {"cudaExtent ", "extent", false},
    {"cudaPitchedPtr ", "pitched_pointer", false},
    {"CUipcEventHandle ", "ipc_handle", false},
    {"CUeglFrame ", "driver_egl_frame", false},
    {"cudaEglFrame ", "runtime_egl_frame", false},
};

struct prototype {
    char name[128];
    const char *roles[MOST_PARAMETERS]; /* NULL where any one-word role will do */
    size_t count;
    bool takes_stream;
};

static const char *include_folder, *library_folder;
static enum library runtime;

static const struct signature *signature_of(const char *symbol)
{
    for (size_t i = 0; i < ROW_COUNT; i++)
        if (strcmp(table[i].symbol, symbol) == 0 &&
            (table[i].library == LIBRARY_DRIVER || table[i].library == runtime))
            return &table[i];
    return NULL;
}

static void add_parameter(struct prototype *prototype, const char *declaration)
{
    const char *role = NULL;
    bool pointer = contains(declaration, "*"), names_stream = false;
    for (size_t i = 0; !role && i < sizeof role_of_type / sizeof *role_of_type; i++) {
        bool by_value = contains(role_of_type[i].declared, " ");
        if (contains(declaration, role_of_type[i].declared) && by_value != pointer) {
            role = role_of_type[i].role;
            names_stream = role_of_type[i].names_stream;
        }
    }
    /* Elsewhere a pointer to a stream is an output. */
    if (contains(prototype->name, "EGL") && contains(declaration, "*pStream")) {
        role = "stream_pointer";
        names_stream = true;
    }
    /* Of two streams, the first is the one that is changed. */
    prototype->roles[prototype->count++] = names_stream && prototype->takes_stream ? NULL : role;
    prototype->takes_stream |= names_stream;
}

/* Reads "name(parameters);" at `text`. */
static bool read_prototype(const char *text, struct prototype *prototype)
{
    *prototype = (struct prototype){0};
    int length = 0;
    if (sscanf(text, " %127[A-Za-z0-9_] (%n", prototype->name, &length) != 1 || !length ||
        strncmp(prototype->name, "cu", 2) != 0)
        return false;
    for (text += length; prototype->count < MOST_PARAMETERS; text++) {
        size_t span = strcspn(text, ",()");
        add_parameter(prototype, format("%.*s", (int)span, text));
        text += span;
        if (*text != ',')
            break;
    }
    return text[0] == ')' && text[1 + strspn(text + 1, " \n")] == ';';
}

static bool is_typed_role(const char *role)
{
    for (size_t i = 0; i < sizeof role_of_type / sizeof *role_of_type; i++)
        if (strcmp(role, role_of_type[i].role) == 0)
            return true;
    return strcmp(role, "stream_pointer") == 0;
}

static bool agrees(const struct signature *row, const struct prototype *prototype)
{
    for (size_t i = 0; i < prototype->count; i++) {
        const char *wanted = prototype->roles[i];
        if (!row->roles[i] ||
            (wanted ? strcmp(wanted, row->roles[i]) != 0 : is_typed_role(row->roles[i])))
            return false;
    }
    return !row->roles[prototype->count];
}

/* The graphics headers are only preprocessed, so empty files can stand for the system's. PyPI's
 * runtime lacks the compiler's headers, which the installed toolkit supplies. */
static const char *preprocessed_headers(const char *defines)
{
    const char *folder = scratch_folder();
    return run("cd %s && mkdir GL EGL && touch GL/gl.h EGL/egl.h EGL/eglext.h && "
               "printf '#include <%%s.h>\\n' cuda cudaGL cudaEGL cuda_runtime_api cuda_gl_interop "
               "cuda_egl_interop | cc -E -P %s -I. -I%s -idirafter %s -",
               folder, defines, include_folder, CUDA_INCLUDE)
        .out;
}

static const char *fault_in(const struct signature *row, const struct prototype *prototype)
{
    if (row)
        return agrees(row, prototype)
                   ? NULL
                   : "has other parameters than its row in interpose/table/calls.def";
    if (prototype->takes_stream)
        return "takes a stream, but is missing from interpose/table/calls.def";
    return isupper(prototype->name[2]) && !symbol_is_harmless(prototype->name)
               ? "would raise doubt: add it to interpose/table/calls.def or harmless.def"
               : NULL;
}

static int compare_prototypes(const char *headers, const char *return_type, int *compared)
{
    int faults = 0;
    struct prototype prototype;
    for (const char *at = headers; (at = strstr(at, return_type)); at++) {
        if (!read_prototype(at + strlen(return_type), &prototype))
            continue;
        const struct signature *row = signature_of(prototype.name);
        *compared += row != NULL;
        const char *fault = fault_in(row, &prototype);
        if (fault)
            printf("%s %s\n", prototype.name, fault);
        faults += fault != NULL;
    }
    return faults;
}

#define NEED_TOOLKIT()                                                                             \
    SKIP_UNLESS(file_exists(include_folder), "the newest runtime was not fetched")

TEST headers_agree_with_the_table(const char *defines)
{
    NEED_TOOLKIT();
    const char *headers = preprocessed_headers(defines);
    int driver_rows = 0, runtime_rows = 0;
    int faults = compare_prototypes(headers, "CUresult ", &driver_rows) +
                 compare_prototypes(headers, "cudaError_t ", &runtime_rows);
    ASSERT_EQ_FMT(0, faults, "%d");
    ASSERT(driver_rows > 100 && runtime_rows > 60);
    PASS();
}

TEST our_structures_agree_with_the_headers(void)
{
    NEED_TOOLKIT();
    struct run result =
        run("cc -fsyntax-only -I. -I%s tests/programs/interception/newest_structures.c",
            include_folder);
    ASSERT_EQ_FMT(0, result.status, "%d");
    PASS();
}

TEST a_missing_function_is_noticed(void)
{
    int compared = 0;
    const char *headers = "CUresult cuMemcpyNewAsync(CUdeviceptr p, CUstream hStream);\n"
                          "CUresult cuEventRecord(CUstream hStream, CUevent hEvent);\n"
                          "CUresult cuStreamSynchronize(CUstream hStream);\n"
                          "CUresult cuNewStream(CUstream *phStream);\n"
                          "CUresult cuDeviceGetNews(int *news);\n";
    ASSERT_EQ(3, compare_prototypes(headers, "CUresult ", &compared));
    ASSERT_EQ(2, compared);
    PASS();
}

/* A function with a per-thread twin uses a stream, even if it takes none. */
TEST every_exported_twin_has_a_row(const char *pattern)
{
    NEED_TOOLKIT();
    struct run exports = run("nm -D --defined-only %s/%s | grep -oE '[A-Za-z0-9_]+_pt(sz|ds)\\b'",
                             library_folder, pattern);
    SKIP_UNLESS(*exports.out, "the toolkit lacks that library");
    int missing = 0;
    char symbol[128];
    for (int used = 0, at = 0; sscanf(exports.out + at, "%127s%n", symbol, &used) == 1;
         at += used) {
        /* These look a function up; the driver's cuGetProcAddress does the work. */
        if (!signature_of(symbol) && !contains(symbol, "GetDriverEntryPoint")) {
            printf("%s is exported, but missing from interpose/table/calls.def\n", symbol);
            missing++;
        }
    }
    ASSERT_EQ_FMT(0, missing, "%d");
    PASS();
}

TEST the_checker_exports_only_hooks(void)
{
    struct run exports =
        run("nm -D --defined-only %s | awk '$2 != \"A\" {print $3}' | "
            "grep -vE '^(__)?cu|^streamsan_|^_ZN3(c10|rmm)' | LC_ALL=C sort | xargs",
            CHECKER);
    ASSERT_STR_EQ(
        "_Exit _exit daemon dlclose dlerror dlmopen dlopen dlsym execl execle execlp execv "
        "execve execveat execvp execvpe fexecve fork\n",
        exports.out);
    struct run hooks = run("nm -D --defined-only %s | grep -cE ' (__)?cu'", CHECKER);
    ASSERT_EQ_FMT((long)ROW_COUNT, strtol(hooks.out, NULL, 10), "%ld");
    PASS();
}

static void compare_with(const char *name, const char *includes, const char *libraries)
{
    include_folder = includes;
    library_folder = libraries;
    bool is_12 = run("grep -q 'define CUDA_VERSION 12' %s/cuda.h", include_folder).status == 0;
    runtime = is_12 ? LIBRARY_RUNTIME_12 : LIBRARY_RUNTIME_13;

    greatest_set_test_suffix(name);
    RUN_TEST1(headers_agree_with_the_table, "");
    greatest_set_test_suffix(format("%s_per_thread", name));
    RUN_TEST1(headers_agree_with_the_table, "-DCUDA_API_PER_THREAD_DEFAULT_STREAM");
    greatest_set_test_suffix(format("%s_older_forms", name));
    RUN_TEST1(headers_agree_with_the_table, "-D__CUDA_API_VERSION_INTERNAL");
    greatest_set_test_suffix(name);
    RUN_TEST(our_structures_agree_with_the_headers);
    greatest_set_test_suffix(format("%s_runtime", name));
    RUN_TEST1(every_exported_twin_has_a_row, "libcudart.so.??");
}

SUITE(call_table)
{
    const char *newest = run("printf %%s %s/nvidia/cu*", NEWEST_CUDA).out;
    compare_with("newest", format("%s/include", newest), format("%s/lib", newest));

    const char *other = getenv("OTHER_CUDA_HOME");
    compare_with("installed", other ? format("%s/include", other) : CUDA_INCLUDE,
                 other ? format("%s/lib", other) : CUDA_LIB);
    greatest_set_test_suffix("driver");
    RUN_TEST1(every_exported_twin_has_a_row, "stubs/libcuda.so");
    RUN_TEST(a_missing_function_is_noticed);
    RUN_TEST(the_checker_exports_only_hooks);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(call_table);
    GREATEST_MAIN_END();
}
