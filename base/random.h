/* SplitMix64: small, seedable, and the same on every machine. Needs no library. */
#pragma once

#include <math.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} Random;

static inline uint64_t random_mix(uint64_t x)
{
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

static inline uint64_t random_next(Random *random)
{
    return random_mix(random->state += 0x9e3779b97f4a7c15U);
}

/* In [0, BOUND), which must not be empty. */
static inline uint64_t random_below(Random *random, uint64_t bound)
{
    return random_next(random) % bound;
}

/* In [0, 1). */
static inline double random_unit(Random *random)
{
    return (double)(random_next(random) >> 11) * 0x1p-53;
}

/* An index below COUNT. SUMS has COUNT + 1 running sums of their weights, from 0. */
static inline uint32_t random_weighted(Random *random, const double *sums, uint32_t count)
{
    double target = random_unit(random) * sums[count];
    uint32_t low = 0, high = count - 1;

    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (sums[middle + 1] <= target)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* From LEAST up to MOST, evenly on a logarithmic scale. Only this one needs libm. */
static inline double random_scale(Random *random, double least, double most)
{
    return most <= least ? least : least * pow(most / least, random_unit(random));
}
