// Buffers that go to the kernel. Each `fix` lies beside a download, and each `bug` within it.
#include "tests/guard/pending.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <thread>

constexpr ssize_t SIZE = 2 * PAGE; // stdio does not buffer so much

// Its first and last page are guarded either way.
static char *buffer(bool bug)
{
    char *block = reinterpret_cast<char *>(pinned_pages(4));
    download(block, bug ? 2 * BYTES : BYTES);
    download(block + BYTES + SIZE);
    return block + BYTES;
}

static FILE *filled_file()
{
    FILE *file = std::tmpfile();
    REQUIRE(file && ftruncate(fileno(file), 2 * SIZE) == 0);
    return file;
}

#define MOVES_ALL(name, call)                                                                      \
    static void name(bool bug)                                                                     \
    {                                                                                              \
        FILE *file = filled_file();                                                                \
        const int descriptor = fileno(file);                                                       \
        char *bytes = buffer(bug);                                                                 \
        const iovec halves[] = {{bytes, SIZE / 2}, {bytes + SIZE / 2, SIZE / 2}};                  \
        (void)descriptor, (void)halves;                                                            \
        REQUIRE(static_cast<ssize_t>(call) == SIZE);                                               \
        std::puts("ok");                                                                           \
    }

MOVES_ALL(by_read, read(descriptor, bytes, SIZE))
MOVES_ALL(by_pread, pread(descriptor, bytes, SIZE, 0))
MOVES_ALL(by_readv, readv(descriptor, halves, 2))
MOVES_ALL(by_fread, std::fread(bytes, 1, SIZE, file))
MOVES_ALL(by_getrandom, getrandom(bytes, SIZE, 0))
MOVES_ALL(by_write, write(descriptor, bytes, SIZE))
MOVES_ALL(by_pwritev, pwritev(descriptor, halves, 2, 0))
MOVES_ALL(by_fwrite, std::fwrite(bytes, 1, SIZE, file))
MOVES_ALL(by_syscall, syscall(SYS_write, descriptor, bytes, SIZE))
MOVES_ALL(by_dlsym,
          reinterpret_cast<decltype(&write)>(dlsym(RTLD_DEFAULT, "write"))(descriptor, bytes, SIZE))

static void by_socket(bool bug)
{
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    iovec bytes = {buffer(bug), SIZE};
    msghdr message = {};
    message.msg_iov = &bytes;
    message.msg_iovlen = 1;
    REQUIRE(sendmsg(ends[0], &message, 0) == SIZE);
    REQUIRE(recv(ends[1], bytes.iov_base, SIZE, MSG_WAITALL) == SIZE);
    std::puts("ok");
}

// Only the bytes that arrive are touched.
static void by_short_read(bool bug)
{
    int ends[2];
    static const char sent[2 * BYTES] = {};
    const ssize_t size = bug ? 2 * BYTES : BYTES;
    int *page = pinned_pages();
    REQUIRE(pipe(ends) == 0 && write(ends[1], sent, size) == size);
    download(page + COUNT);
    REQUIRE(read(ends[0], page, PAGE) == size);
    std::puts("ok");
}

// The guard goes up while the read waits.
static void by_blocked_read(bool bug)
{
    int ends[2];
    int *page = pinned_pages();
    REQUIRE(pipe(ends) == 0);
    std::thread reader([&] { REQUIRE(read(ends[0], page + (bug ? 0 : COUNT), 16) == 16); });
    usleep(50000);
    download(page);
    REQUIRE(write(ends[1], "sixteen bytes...", 16) == 16);
    reader.join();
    std::puts("ok");
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {
        SCENARIO(by_read),         SCENARIO(by_pread),     SCENARIO(by_readv),
        SCENARIO(by_fread),        SCENARIO(by_getrandom), SCENARIO(by_write),
        SCENARIO(by_pwritev),      SCENARIO(by_fwrite),    SCENARIO(by_syscall),
        SCENARIO(by_dlsym),        SCENARIO(by_socket),    SCENARIO(by_short_read),
        SCENARIO(by_blocked_read),
    };
    return run_scenario(scenarios, argc, argv);
}
