#include "controller/model/rates/samples.h"

RateSamples *rate_samples_new(void)
{
    RateSamples *samples = g_new0(RateSamples, 1);
    samples->cells = g_array_new(false, false, sizeof(SampledCell));
    samples->commit_days = g_array_new(false, false, sizeof(CommitDay));
    samples->samples = g_array_new(false, false, sizeof(RateSample));
    samples->strings = g_string_chunk_new(1024);
    return samples;
}

void rate_samples_free(RateSamples *samples)
{
    g_array_unref(samples->cells);
    g_array_unref(samples->commit_days);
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

int commit_day_compare(const CommitDay *a, const CommitDay *b)
{
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    if (a->commit != b->commit)
        return a->commit < b->commit ? -1 : 1;
    return a->day - b->day;
}

void rate_samples_sort(RateSamples *samples)
{
    guint count = samples->commit_days->len;
    g_autoptr(GArray) unsorted = g_array_copy(samples->commit_days);
    g_autofree guint *new_index = g_new0(guint, count + 1);

    g_array_sort(samples->commit_days, (GCompareFunc)commit_day_compare);
    for (guint i = 0; i < count; i++)
        g_array_binary_search(samples->commit_days, &g_array_index(unsorted, CommitDay, i),
                              (GCompareFunc)commit_day_compare, &new_index[i]);
    rate_samples_each (sample, samples)
        sample->commit_day = new_index[sample->commit_day];
}
