/* Reads what this machine's nvcc made of tests/intrusive/instructions.cu. */
#include "interpose/intrusive/exact/module/cubin.h"
#include "tests/support/test.h"

#include <stdlib.h>
#include <sys/stat.h>

static const char *image;
static size_t image_size;
static struct cubin *cubin;

static void replace(const void *bytes, size_t size, bool sees_bulk_copies)
{
    cubin_free(cubin);
    cubin = cubin_read(bytes, size, sees_bulk_copies);
}

static void load(const char *name)
{
    const char *path = built(format("cuda/intrusive/%s.cubin", name));
    struct stat status;
    image = read_file(path);
    image_size = stat(path, &status) == 0 ? (size_t)status.st_size : 0;
    replace(image, image_size, true);
}

static enum gap gap_of(const char *kernel)
{
    const struct kernel_code *code = cubin_kernel(cubin, kernel);
    return code ? code->gap : GAP_NONE;
}

static size_t atomics_of(const char *kernel)
{
    const struct kernel_code *code = cubin_kernel(cubin, kernel);
    return code ? code->atomic_count : 0;
}

TEST textures_and_surfaces_are_gaps_of_their_kernels_only(const char *architecture)
{
    load(architecture);
    ASSERT_EQ(GAP_NONE, cubin->gap);
    ASSERT_EQ(GAP_NONE, gap_of("plain"));
    ASSERT_EQ(GAP_TEXTURE, gap_of("texture_fetch"));
    ASSERT_EQ(GAP_TEXTURE, gap_of("texture_sample"));
    ASSERT_EQ(GAP_TEXTURE, gap_of("texture_gather"));
    ASSERT_EQ(GAP_TEXTURE, gap_of("surface_read"));
    ASSERT_EQ(GAP_TEXTURE, gap_of("surface_write"));
    PASS();
}

TEST atomic_loads_and_stores_are_told_from_plain_ones(const char *architecture)
{
    load(architecture);
    ASSERT_EQ(0, atomics_of("plain"));
    ASSERT_EQ(2, atomics_of("volatile_pair"));
    ASSERT_EQ(1, atomics_of("acquire"));
    ASSERT_EQ(2, atomics_of("mapped_io"));
    PASS();
}

#define NEED_CUBIN(name)                                                                           \
    SKIP_UNLESS(file_exists(built(format("cuda/intrusive/%s.cubin", name))),                       \
                "nvcc does not know that GPU")

static const struct tensor_copies *copies_of(const char *kernel)
{
    return cubin_tensor_copies(cubin_kernel(cubin, kernel));
}

/* The kernel's maps by their number in its argument, as "read0+ write4". */
static const char *list_maps(const struct tensor_copies *copies)
{
    static const char *const modes[] = {"read", "write", "add"};
    const char *list = "";
    for (uint32_t number = 0; number < 8; number++)
        for (const struct hidden_access *map = copies->maps; map < copies->maps + copies->count;
             map++)
            if (map->offset / 128 == number)
                list = format("%s %s%u%s", list, modes[map->mode], number,
                              map->sort == HIDDEN_TENSORS ? "+" : "");
    return list;
}

TEST tensor_copies_are_traced_to_their_maps(const char *architecture)
{
    NEED_CUBIN(architecture);
    load(architecture);
    const struct tensor_copies *copies = copies_of("maps_in_arguments");
    ASSERT_STR_EQ(" read0+ write4 write5 add6", list_maps(copies));
    ASSERT(!copies->untraced_loads && !copies->untraced_stores);
    ASSERT(copies_of("tensor_load")->untraced_loads && !copies_of("tensor_load")->untraced_stores);
    ASSERT(copies_of("tensor_store")->untraced_stores);
    ASSERT_EQ(NULL, copies_of("plain"));
    PASS();
}

TEST bulk_copies_are_gaps_only_if_unpatched(void)
{
    load("sm_90");
    ASSERT_EQ(GAP_MULTICAST, gap_of("multicast_load"));
    ASSERT_EQ(GAP_NONE, gap_of("bulk_store"));
    replace(image, image_size, false);
    ASSERT_EQ(GAP_BULK_COPY, gap_of("bulk_store"));
    PASS();
}

TEST blackwells_wide_and_asynchronous_stores_are_known(void)
{
    NEED_CUBIN("sm_100");
    load("sm_100");
    ASSERT_EQ(1, atomics_of("wide_store"));
    ASSERT_EQ(GAP_ASYNC_STORE, gap_of("async_store"));
    PASS();
}

TEST a_launch_from_the_device_is_a_gap_of_the_module(void)
{
    load("parent");
    ASSERT_EQ(GAP_DEVICE_LAUNCH, cubin->gap);
    PASS();
}

TEST an_atomic_load_outside_any_kernel_is_a_gap_of_the_module(void)
{
    load("linked_flag");
    ASSERT_EQ(GAP_LINKED_ATOMICS, cubin->gap);
    PASS();
}

TEST what_is_no_cubin_is_unreadable(void)
{
    load("sm_90");
    replace(NULL, 0, true);
    ASSERT_EQ(GAP_UNREADABLE, cubin->gap);
    replace(image + 1, image_size - 1, true);
    ASSERT_EQ(GAP_UNREADABLE, cubin->gap);
    replace(image, image_size / 2, true);
    ASSERT_EQ(GAP_UNREADABLE, cubin->gap);
    PASS();
}

TEST damage_anywhere_is_survived(void)
{
    load("sm_90");
    char *damaged = keep(malloc(image_size));
    memcpy(damaged, image, image_size);
    int unreadable = 0;
    for (size_t i = 0; i < image_size; i += 7) {
        damaged[i] ^= (char)0xff;
        replace(damaged, image_size, true);
        if (cubin_kernel(cubin, "maps_in_arguments"))
            copies_of("maps_in_arguments");
        unreadable += cubin->gap == GAP_UNREADABLE;
        damaged[i] = image[i];
    }
    ASSERT(unreadable > 0);
    PASS();
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    const char *architectures[] = {"sm_75", "sm_80", "sm_90"};
    for (size_t i = 0; i < 3; i++) {
        greatest_set_test_suffix(architectures[i]);
        RUN_TEST1(textures_and_surfaces_are_gaps_of_their_kernels_only, architectures[i]);
        greatest_set_test_suffix(architectures[i]);
        RUN_TEST1(atomic_loads_and_stores_are_told_from_plain_ones, architectures[i]);
    }
    RUN_TEST1(tensor_copies_are_traced_to_their_maps, "sm_90");
    greatest_set_test_suffix("sm_100");
    RUN_TEST1(tensor_copies_are_traced_to_their_maps, "sm_100");
    RUN_TEST(bulk_copies_are_gaps_only_if_unpatched);
    RUN_TEST(blackwells_wide_and_asynchronous_stores_are_known);
    RUN_TEST(a_launch_from_the_device_is_a_gap_of_the_module);
    RUN_TEST(an_atomic_load_outside_any_kernel_is_a_gap_of_the_module);
    RUN_TEST(what_is_no_cubin_is_unreadable);
    RUN_TEST(damage_anywhere_is_survived);
    GREATEST_MAIN_END();
}
