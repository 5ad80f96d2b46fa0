#include "controller/model/rates/samples.h"

RateSamples *rate_samples_new(void)
{
    RateSamples *samples = g_new0(RateSamples, 1);
    samples->cells = g_array_new(false, false, sizeof(SampledCell));
    samples->periods = g_array_new(false, false, sizeof(Period));
    samples->samples = g_array_new(false, false, sizeof(Sample));
    samples->strings = g_string_chunk_new(1024);
    return samples;
}

void rate_samples_free(RateSamples *samples)
{
    g_array_unref(samples->cells);
    g_array_unref(samples->periods);
    g_array_unref(samples->samples);
    for (Factor factor = 0; factor < FACTOR_COUNT; factor++)
        g_clear_pointer(&samples->seen[factor], g_hash_table_unref);
    g_string_chunk_free(samples->strings);
    g_free(samples);
}

const char *rate_samples_intern(RateSamples *samples, const char *text)
{
    return g_string_chunk_insert_const(samples->strings, text ? text : "");
}

int period_compare(const Period *a, const Period *b)
{
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    if (a->commit != b->commit)
        return a->commit < b->commit ? -1 : 1;
    return a->day - b->day;
}

void rate_samples_seal(RateSamples *samples)
{
    guint count = samples->periods->len;
    g_autoptr(GArray) unsorted = g_array_copy(samples->periods);
    g_autofree guint *places = g_new0(guint, count + 1);

    g_array_sort(samples->periods, (GCompareFunc)period_compare);
    for (guint i = 0; i < count; i++)
        g_array_binary_search(samples->periods, &g_array_index(unsorted, Period, i),
                              (GCompareFunc)period_compare, &places[i]);
    rate_samples_each(sample, samples) sample->period = places[sample->period];
}
