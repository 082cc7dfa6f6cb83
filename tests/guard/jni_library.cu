// GuardedJvm's native methods, which guarded_python.py calls too. They use neither JNI argument, so
// they need no jni.h.
#include "tests/guard/pending.h"

static int *page;

extern "C" int *Java_GuardedJvm_download()
{
    page = page ? page : pinned_pages();
    download(page);
    return page;
}

extern "C" void Java_GuardedJvm_finish()
{
    finish();
}

extern "C" void Java_GuardedJvm_touchNeighbours()
{
    refill(page + COUNT, 1, 4);
}

extern "C" void Java_GuardedJvm_readResult()
{
    add_up(page);
}
