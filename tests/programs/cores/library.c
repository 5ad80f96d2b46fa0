/* The part of crash.c that may be a shared library. */
#include <stdlib.h>

static inline __attribute__((always_inline)) void store_inlined(volatile int *place)
{
    *place = 1; /* FAULT */
}

static __attribute__((noinline)) int private_fault(volatile int *place)
{
    store_inlined(place); /* INLINED */
    return *place + rand();
}

int library_entry(volatile int *place)
{
    return private_fault(place) + 1;
}
