#include <streamsan.h>

int main(void)
{
    return streamsan_error_count() != 0;
}
