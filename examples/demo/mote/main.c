#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mote.h"

Program program;
Mutator mutators[MAX_THREADS];

void fail(int line, const char *problem)
{
    fprintf(stderr, "%s:%d: %s\n", program.path, line, problem);
    _Exit(1);
}

size_t setting(const char *name, size_t fallback)
{
    const char *text = getenv(name);
    char *unit = NULL;
    if (!text)
        return fallback;
    size_t number = strtoul(text, &unit, 10);
    return *unit == 'k' ? number << 10 : number;
}

static void *run_mutator(void *self)
{
    enter_managed();
    interpret(self);
    leave_managed();
    return NULL;
}

int main(int argc, char **argv)
{
    bool seeded = argc == 4 && strcmp(argv[1], "--seed") == 0;
    uint32_t seed = seeded ? strtoul(argv[2], NULL, 10) : 1;
    if (argc != 2 && !seeded) {
        fputs("usage: mote [--seed N] SCRIPT\n", stderr);
        return 2;
    }
    compile(argv[argc - 1]);
    heap_start();

    for (int id = 0; id < program.threads; id++) {
        mutators[id].id = id;
        mutators[id].random = seed * MAX_THREADS + id;
        if (pthread_create(&mutators[id].thread, NULL, run_mutator, &mutators[id]) != 0)
            fail(0, "cannot start a thread");
    }
    for (int id = 0; id < program.threads; id++)
        pthread_join(mutators[id].thread, NULL);
    puts("ok");
    return 0;
}
