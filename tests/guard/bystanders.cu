// Correct uses of guarded pages. Each `bug` then reads a download too soon.
#include "tests/guard/pending.h"

#include <atomic>
#include <ctime>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <thread>
#include <vector>

// The guard must outlast the steps over its neighbours.
static void neighbours(bool bug)
{
    int *result = pinned_pages(), *beside = result + COUNT;
    download(result);
    refill(beside, 3);
    REQUIRE(add_up(beside) == 3 * COUNT);
    finish_unless(bug);
    add_up(result);
    std::puts("ok");
}

static void neighbours_on_several_threads(bool bug)
{
    int *page = pinned_pages();
    std::atomic<bool> stop{false};
    std::vector<std::thread> threads;
    for (size_t i = 1; i <= 3; i++)
        threads.emplace_back([&stop, own = page + i * COUNT] {
            for (int round = 0; !stop; round++) {
                refill(own, round);
                REQUIRE(add_up(own) == long{round} * long{COUNT});
                std::this_thread::yield();
            }
        });
    for (int round = 0; round < 200; round++) {
        download(page);
        finish();
        REQUIRE(add_up(page) == long{FILL} * long{COUNT});
        upload(page);
        finish();
        refill(page, 0);
    }
    stop = true;
    for (std::thread &thread : threads)
        thread.join();
    end_with_a_download(bug);
}

// Ten million steps would take minutes.
static void busy_neighbour(bool bug)
{
    int *page = pinned_pages();
    download(page);
    for (int round = 0; round < 200000; round++)
        refill(page + COUNT, round);
    end_with_a_download(bug);
}

// strlen loads whole vectors, some of them beyond the string.
static void string_before_a_download(bool bug)
{
    char *text = reinterpret_cast<char *>(pinned_pages());
    for (size_t length = 256; length < 384; length += 8) {
        std::memset(text, 'x', length);
        text[length] = 0;
        download(text + length + 1);
        REQUIRE(std::strlen(text) == length);
        finish();
    }
    end_with_a_download(bug);
}

// The driver reads a small source during the call, and the engine hashes it.
static void upload_beside_a_download(bool bug)
{
    int *page = pinned_pages();
    download(page);
    upload(page + COUNT);
    upload(page); // behind the download, on its stream
    finish_unless(bug);
    add_up(page);
    std::puts("ok");
}

// The engine reads registered memory by a system call, which a guard makes fail.
static void registered_upload_beside_a_download(bool bug)
{
    int *page = static_cast<int *>(std::aligned_alloc(PAGE, PAGE));
    cudaEvent_t uploaded = new_event();
    refill(page, 0);
    CHECK(cudaHostRegister(page, PAGE, cudaHostRegisterDefault));
    upload(page);
    CHECK(cudaEventRecord(uploaded, stream()));
    download(page + COUNT);
    CHECK(cudaEventSynchronize(uploaded));
    end_with_a_download(bug);
}

static void host_to_host(bool bug)
{
    int *first = pinned_pages(), *second = pinned_pages();
    download(first);
    CHECK(cudaMemcpyAsync(second, first, BYTES, cudaMemcpyHostToHost, stream()));
    finish();
    REQUIRE(read_word(second) == FILL);
    end_with_a_download(bug);
}

static void host_functions_fill_and_read(bool bug)
{
    int *buffer = pinned_pages();
    const cudaHostFn_t use = [](void *values) {
        add_up(static_cast<int *>(values));
        refill(static_cast<int *>(values), 5);
    };
    const auto round = [&] {
        CHECK(cudaLaunchHostFunc(stream(), use, buffer));
        upload(buffer);
        download(buffer);
        CHECK(cudaLaunchHostFunc(stream(), use, buffer));
    };
    cudaGraphExec_t graph = capture(stream(), round);
    for (int i = 0; i < 20; i++)
        round();
    for (int i = 0; i < 20; i++)
        CHECK(cudaGraphLaunch(graph, stream()));
    finish();
    end_with_a_download(bug);
}

// Two reads, even where the first finds the flag set.
NOINLINE static void poll(const volatile int *flag)
{
    for (volatile int seen = 0; seen < 2;)
        seen = seen + (*flag == FILL);
}

static void polled_flag(bool bug)
{
    int *result = pinned_pages(), *flag = pinned_pages();
    for (int round = 0; round < 20; round++) {
        *flag = 0;
        download(result);
        download(flag, sizeof *flag);
        poll(flag);
        REQUIRE(add_up(result) == long{FILL} * long{COUNT});
    }
    end_with_a_download(bug);
}

// The flag may be set, and seen, before its call returns.
static void flag_polled_by_another_thread(bool bug)
{
    int *result = pinned_pages(), *flag = pinned_pages();
    for (int round = 0; round < 20; round++) {
        *flag = 0;
        std::thread reader([&] {
            poll(flag);
            REQUIRE(add_up(result) == long{FILL} * long{COUNT});
        });
        download(result);
        download(flag, sizeof *flag);
        reader.join();
        finish();
    }
    end_with_a_download(bug);
}

extern "C" int *nccl_start(cudaStream_t stream);
extern "C" void nccl_proxy(int *buffer);

// Its own memory is not guarded against anyone, and the program's is not guarded against it.
static void nvidia_library(bool bug)
{
    int *result = pinned_pages();
    add_up(nccl_start(stream()));
    download(result);
    nccl_proxy(result);
    end_with_a_download(bug);
}

__global__ void count_up(int *values)
{
    values[threadIdx.x * PAGE / sizeof(int)]++;
}

__global__ void total(const int *values, int *sum)
{
    atomicAdd(sum, values[threadIdx.x * PAGE / sizeof(int)]);
}

// The stand-in has no cudaMemAdvise.
#pragma weak cudaMemAdvise

// While the driver serves a kernel's fault on such pages, it maps them for the CPU too.
static void managed_page_in_demand(bool bug)
{
    const cudaMemLocation device = {cudaMemLocationTypeDevice, 0};
    int *values = managed(COUNT * PAGE / sizeof(int)), *sum = managed(1);
    if (cudaMemAdvise)
        CHECK(cudaMemAdvise(values, COUNT * PAGE, cudaMemAdviseSetReadMostly, device));
    for (int round = 1; round < 100; round++) {
        for (size_t page = 0; page < COUNT; page++)
            values[page * PAGE / sizeof(int)] = round;
        if (round % 2)
            CHECK(cudaMemPrefetchAsync(values, COUNT * PAGE, device, 0, stream()));
        if (round % 3 == 0)
            count_up<<<1, COUNT, 0, stream()>>>(values);
        total<<<1, COUNT, 0, stream()>>>(values, sum);
        finish();
        read_word(values);
    }
    end_with_a_download(bug);
}

static void no_protection_key(bool)
{
    while (pkey_alloc(0, 0) > 0) {
    }
    managed_page_in_demand(true);
}

// The kernel refuses a futex on a guarded page, and libc then ends the process.
static void semaphore_beside_a_download(bool bug)
{
    int *page = pinned_pages();
    sem_t *semaphore = reinterpret_cast<sem_t *>(page + COUNT);
    sem_init(semaphore, 0, 0);
    download(page);
    std::thread poster([semaphore] {
        usleep(20000);
        sem_post(semaphore);
    });
    REQUIRE(sem_wait(semaphore) == 0);
    poster.join();
    end_with_a_download(bug);
}

// No replacement of ours stands in front of stat.
static void registered_among_other_data(bool bug)
{
    struct Mixed {
        struct stat before;
        int result[3 * PAGE / sizeof(int)];
        struct stat behind;
    };
    Mixed on_stack, *on_heap = static_cast<Mixed *>(std::aligned_alloc(PAGE, 4 * PAGE));
    for (Mixed *mixed : {&on_stack, on_heap}) {
        CHECK(cudaHostRegister(mixed->result, sizeof mixed->result, cudaHostRegisterDefault));
        download(mixed->result, sizeof mixed->result);
        REQUIRE(stat("/", &mixed->before) == 0 && stat("/", &mixed->behind) == 0);
        finish();
        CHECK(cudaHostUnregister(mixed->result));
    }
    end_with_a_download(bug);
}

// Whether a write to the address kills a child.
static bool is_protected(volatile int *word)
{
    int status;
    pid_t child = fork();
    if (!child) {
        *word = 1;
        _exit(0);
    }
    REQUIRE(waitpid(child, &status, 0) == child);
    return WIFSIGNALED(status);
}

static int *registered_page()
{
    void *page = mmap(nullptr, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(cudaHostRegister(page, PAGE, cudaHostRegisterDefault));
    return static_cast<int *>(page);
}

static void forked_child(bool bug)
{
    int *result = registered_page();
    download(result);
    REQUIRE(!is_protected(result));
    end_with_a_download(bug);
}

static void own_protection_is_kept(bool bug)
{
    int *during = registered_page(), *before = registered_page();
    upload(during);
    REQUIRE(mprotect(during, PAGE, PROT_READ) == 0 && mprotect(before, PAGE, PROT_READ) == 0);
    upload(before);
    finish();
    REQUIRE(is_protected(during) && is_protected(before));
    end_with_a_download(bug);
}

static void freed_and_reset_under_work(bool bug)
{
    int *result = pinned<int>(COUNT);
    download(result);
    CHECK(cudaFreeHost(result));
    refill(pinned<int>(COUNT), 1);
    end_with_a_download(bug);
    int *registered = registered_page();
    download(registered);
    CHECK(cudaDeviceReset());
    refill(registered, 1);
}

// Guarding the middle of a mapping needs two more.
static void too_many_mappings(bool bug)
{
    int *source = pinned_pages(3) + PAGE / sizeof(int);
    upload(source);
    finish();
    std::vector<void *> pages;
    pages.reserve(1 << 21);
    for (void *page; pages.size() < pages.capacity() &&
                     (page = mmap(nullptr, PAGE, pages.size() % 2 ? PROT_READ : PROT_NONE,
                                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) != MAP_FAILED;)
        pages.push_back(page);
    upload(source);
    for (void *page : pages)
        munmap(page, PAGE);
    finish_unless(bug);
    refill(source, 1);
    finish();
    std::puts("ok");
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {
        SCENARIO(neighbours),
        SCENARIO(neighbours_on_several_threads),
        SCENARIO(busy_neighbour),
        SCENARIO(string_before_a_download),
        SCENARIO(upload_beside_a_download),
        SCENARIO(registered_upload_beside_a_download),
        SCENARIO(host_to_host),
        SCENARIO(host_functions_fill_and_read),
        SCENARIO(polled_flag),
        SCENARIO(flag_polled_by_another_thread),
        SCENARIO(nvidia_library),
        SCENARIO(managed_page_in_demand),
        SCENARIO(no_protection_key),
        SCENARIO(semaphore_beside_a_download),
        SCENARIO(registered_among_other_data),
        SCENARIO(forked_child),
        SCENARIO(own_protection_is_kept),
        SCENARIO(freed_and_reset_under_work),
        SCENARIO(too_many_mappings),
    };
    return run_scenario(scenarios, argc, argv);
}
