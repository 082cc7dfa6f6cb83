/* Modules and libraries. Kernels' parameters and variables' sizes are read from the PTX that nvcc
 * left, uncompressed, in the image. */
#include <ctype.h>

#include "tests/standin/driver/driver.h"

#define FATBIN_MAGIC 0xBA55ED50U
#define WRAPPER_MAGIC 0x466243B1U
#define BLANKS " \t\r\n"

struct fatbin_header {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t size;
};

struct fatbin_wrapper {
    uint32_t magic, version;
    const void *fatbin;
};

/* One name that the program has asked for. */
struct member {
    struct member *next;
    char *name;
    CUfunction kernel;
    CUdeviceptr variable;
};

struct CUmod_st {
    char *ptx;
    struct member *members;
};

struct declaration {
    size_t size, alignment;
};

static CUresult load(CUmodule *module, const void *image)
{
    REQUIRE(module && image, INVALID_VALUE);
    uint32_t magic = 0;
    memcpy(&magic, image, sizeof magic);
    if (magic == WRAPPER_MAGIC)
        return load(module, ((const struct fatbin_wrapper *)image)->fatbin);
    const char *ptx = image;
    size_t size = magic == FATBIN_MAGIC
                      ? ((const struct fatbin_header *)image)->size + sizeof(struct fatbin_header)
                      : strlen(ptx);
    const char *start = memmem(ptx, size, ".address_size", strlen(".address_size"));
    REQUIRE(start, INVALID_IMAGE);
    *module = handle_new(MODULES, sizeof **module);
    (*module)->ptx = duplicate(start, strnlen(start, size - (size_t)(start - ptx)));
    return CUDA_SUCCESS;
}

static CUresult unload(CUmodule module)
{
    REQUIRE(handle_live(MODULES, module), INVALID_HANDLE);
    for (struct member *member = module->members, *next = NULL; member; member = next) {
        next = member->next;
        if (member->kernel) {
            free(member->kernel->parameters);
            handle_release(FUNCTIONS, member->kernel->sibling);
            handle_release(FUNCTIONS, member->kernel);
        }
        allocation_free(allocation_at(member->variable));
        free(member->name);
        free(member);
    }
    free(module->ptx);
    handle_release(MODULES, module);
    return CUDA_SUCCESS;
}

/* Reads the likes of ".param .align 8 .b8 name[24]". After ".ptr" comes the pointee's alignment. */
static struct declaration read_declaration(const char *text)
{
    struct declaration found = {0};
    size_t element = 0, count = 1;
    for (; *text && !strchr(",)=;", *text); text++) {
        if (!element && strncmp(text, ".align", strlen(".align")) == 0)
            found.alignment = strtoul(text + strlen(".align"), NULL, 10);
        else if (text[0] == '.' && text[1] && strchr("bsuf", text[1]) && isdigit(text[2]))
            element = strtoul(text + 2, NULL, 10) / 8;
        else if (text[0] == '[')
            count *= strtoul(text + 1, NULL, 10);
    }
    found.size = element * count;
    found.alignment = found.alignment ?: element ?: 1;
    return found;
}

/* The first place from `from` on where `name` stands as a whole word, or NULL. */
static const char *find_word(const char *from, const char *name)
{
    for (const char *at = from; *from && (at = strstr(at + 1, name));)
        if (strchr(BLANKS, at[-1]) && strchr(BLANKS "([=;", at[strlen(name)]))
            return at;
    return NULL;
}

/* Where `name` is declared: after `directive` on the same line. *line is set to the directive. */
static const char *find_declared(const char *ptx, const char *name, const char *directive,
                                 const char **line)
{
    for (const char *at = ptx; (at = find_word(at, name));) {
        const char *start = memrchr(ptx, '\n', (size_t)(at - ptx)) ?: ptx;
        *line = memmem(start, (size_t)(at - start), directive, strlen(directive));
        if (*line)
            return at;
    }
    return NULL;
}

static CUfunction read_kernel(char *name, const char *list)
{
    const char *end = list + strcspn(list, "){");
    struct CUfunc_st kernel = {.is_kernel = true, .name = name};
    kernel.parameters = zeroed((size_t)(end - list) / strlen(".param") * sizeof(struct parameter));
    size_t offset = 0;
    for (const char *at = list; (at = memmem(at, (size_t)(end - at), ".param", 6)); at++) {
        struct declaration parameter = read_declaration(at);
        offset = (offset + parameter.alignment - 1) / parameter.alignment * parameter.alignment;
        kernel.parameters[kernel.parameter_count++] = (struct parameter){offset, parameter.size};
        offset += parameter.size;
    }
    CUfunction pair[2] = {handle_new(FUNCTIONS, sizeof kernel),
                          handle_new(FUNCTIONS, sizeof kernel)};
    for (size_t i = 0; i < 2; i++) {
        *pair[i] = kernel;
        pair[i]->is_kernel = i == 0;
        pair[i]->sibling = pair[1 - i];
    }
    return pair[0];
}

static CUresult find_member(CUmodule module, const char *name, struct member **found)
{
    REQUIRE(handle_live(MODULES, module), INVALID_HANDLE);
    REQUIRE(name && *name, INVALID_VALUE);
    for (*found = module->members; *found; *found = (*found)->next)
        if (strcmp((*found)->name, name) == 0)
            return CUDA_SUCCESS;
    const char *line = NULL;
    const char *kernel = find_declared(module->ptx, name, ".entry ", &line);
    REQUIRE(kernel || find_declared(module->ptx, name, ".global ", &line) ||
                find_declared(module->ptx, name, ".const ", &line),
            NOT_FOUND);
    struct member member = {.next = module->members};
    if (!kernel)
        TRY(allocation_new(&member.variable, read_declaration(line).size, SYMBOL));
    member.name = duplicate(name, strlen(name));
    if (kernel)
        member.kernel = read_kernel(member.name, kernel);
    *found = module->members = duplicate(&member, sizeof member);
    return CUDA_SUCCESS;
}

static CUresult find_kernel(CUfunction *kernel, CUmodule module, const char *name)
{
    struct member *member = NULL;
    TRY(find_member(module, name, &member));
    REQUIRE(member->kernel, NOT_FOUND);
    *kernel = member->kernel;
    return CUDA_SUCCESS;
}

static CUresult find_variable(CUdeviceptr *start, size_t *size, CUmodule module, const char *name)
{
    struct member *member = NULL;
    TRY(find_member(module, name, &member));
    REQUIRE(member->variable, NOT_FOUND);
    if (start)
        *start = member->variable;
    if (size)
        *size = allocation_at(member->variable)->size;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    ENTER(CONTEXT);
    return load(module, image);
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *jit_options IGNORED,
                           void **jit_values IGNORED, unsigned jit_count IGNORED,
                           CUlibraryOption *options IGNORED, void **values IGNORED,
                           unsigned count IGNORED)
{
    ENTER(DRIVER);
    return load((CUmodule *)library, image);
}

CUresult cuModuleUnload(CUmodule module)
{
    ENTER(DRIVER);
    return unload(module);
}

CUresult cuLibraryUnload(CUlibrary library)
{
    ENTER(DRIVER);
    return unload((CUmodule)library);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    ENTER(DRIVER);
    TRY(find_kernel(function, module, name));
    *function = (*function)->sibling;
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name)
{
    ENTER(DRIVER);
    return find_kernel((CUfunction *)kernel, (CUmodule)library, name);
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr *start, size_t *size, CUmodule module, const char *name)
{
    ENTER(CONTEXT);
    return find_variable(start, size, module, name);
}

CUresult cuLibraryGetGlobal(CUdeviceptr *start, size_t *size, CUlibrary library, const char *name)
{
    ENTER(CONTEXT);
    return find_variable(start, size, (CUmodule)library, name);
}
