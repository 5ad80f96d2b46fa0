/* A native library with a planted bug: it follows a list of handles past its end. */
#include <stddef.h>

typedef struct Handle {
    struct Handle *next;
    int value;
} Handle;

static Handle last = {NULL, 2};
static Handle first = {&last, 1};

__attribute__((noinline)) static int handle_value(const Handle *handle)
{
    return handle->value;
}

int handles_sum(int count)
{
    int sum = 0;
    const Handle *handle = &first;
    for (int i = 0; i < count; i++) {
        sum += handle_value(handle);
        handle = handle->next;
    }
    return sum;
}

/* For Java. The two arguments that JNI adds are not needed. */
int Java_Crash_sum(void *env, void *class, int count)
{
    (void)env;
    (void)class;
    return handles_sum(count);
}
