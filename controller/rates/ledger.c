#include "controller/rates/ledger.h"

Ledger *ledger_new(void)
{
    Ledger *ledger = g_new0(Ledger, 1);
    ledger->cells = g_array_new(false, false, sizeof(LedgerCell));
    ledger->periods = g_array_new(false, false, sizeof(Period));
    ledger->samples = g_array_new(false, false, sizeof(Sample));
    ledger->strings = g_string_chunk_new(1024);
    return ledger;
}

void ledger_free(Ledger *ledger)
{
    g_array_unref(ledger->cells);
    g_array_unref(ledger->periods);
    g_array_unref(ledger->samples);
    for (Factor factor = 0; factor < FACTOR_COUNT; factor++)
        g_clear_pointer(&ledger->seen[factor], g_hash_table_unref);
    g_string_chunk_free(ledger->strings);
    g_free(ledger);
}

const char *ledger_intern(Ledger *ledger, const char *text)
{
    return g_string_chunk_insert_const(ledger->strings, text ? text : "");
}

int period_compare(const Period *a, const Period *b)
{
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    if (a->commit != b->commit)
        return a->commit < b->commit ? -1 : 1;
    return a->day - b->day;
}

void ledger_seal(Ledger *ledger)
{
    guint count = ledger->periods->len;
    g_autoptr(GArray) unsorted = g_array_copy(ledger->periods);
    g_autofree guint *places = g_new0(guint, count + 1);

    g_array_sort(ledger->periods, (GCompareFunc)period_compare);
    for (guint i = 0; i < count; i++)
        g_array_binary_search(ledger->periods, &g_array_index(unsorted, Period, i),
                              (GCompareFunc)period_compare, &places[i]);
    ledger_each (sample, ledger)
        sample->period = places[sample->period];
}
