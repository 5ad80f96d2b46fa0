/* A stack walker reads another thread's top frame twice. That thread pushes a frame only if it
 * comes back from a system call during a walk, and makes that call once. Shows as: assertion
 * failure. -DFIXED reads the frame once. */
#include <unistd.h>

#include "work.h"

static atomic_int walking, in_call, top_frame;

static void *caller(void *arg)
{
    work(200);
    in_call = 1;
    getppid();
    in_call = 0;
    if (walking)
        top_frame = 2; /* window */
    work(200);
    top_frame = 0;
    return arg;
}

static void walk(void)
{
    walking = 1;
    if (in_call) {
        int first = top_frame; /* window */
#ifdef FIXED
        int second = first;
#else
        int second = top_frame; /* window */
#endif
        assert(first == second || second == 0);
    }
    walking = 0;
}

int main(void)
{
    pthread_t thread = spawn(caller, NULL);
    for (int i = 0; i < 8; i++) {
        work(2500);
        walk();
    }
    join(thread);
    return 0;
}
