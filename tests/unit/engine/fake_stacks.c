#include "src/stack/capture/stack.h"

stack_id stack_capture_briefly(void)
{
    return stack_capture();
}
