#include "controller/bisect/search.h"

#include <math.h>

/* How often the passing end is wrong, or the failure was there in the first commit. */
static const double wrong_end = 0.02;
static const double always_there = 0.1;

bool *search_ancestors(const Search *search, int from)
{
    bool *marked = g_new0(bool, search->count);
    marked[from] = true;
    for (int i = from; i >= 0; i--)
        for (int p = 0; marked[i] && p < search->points[i].parent_count; p++)
            marked[search->points[i].parents[p]] = true;
    return marked;
}

bool *search_descendants(const Search *search, int from)
{
    bool *marked = g_new0(bool, search->count);
    marked[from] = true;
    for (int i = from; i < search->count; i++)
        for (int p = 0; p < search->points[i].parent_count; p++)
            marked[i] |= marked[search->points[i].parents[p]];
    return marked;
}

/* Divides MASS among FROM and its ancestors. Three quarters of it lie within the first 120. */
static void spread_by_age(Search *search, int from, double mass)
{
    g_autofree bool *older = search_ancestors(search, from);
    double sum = 0;
    int oldest = from;
    for (int i = from, age = 0; i >= 0; i--) {
        if (older[i]) {
            sum += search->points[i].prior = pow(8 + age++, -1.5);
            oldest = i;
        }
    }
    for (int i = 0; i <= from; i++)
        if (older[i])
            search->points[i].prior *= mass * (1 - always_there) / sum;
    search->points[oldest].prior += mass * always_there;
}

void search_set_priors(Search *search)
{
    int old_end = search->fix ? search->failing_end : search->passing_end;
    int new_end = search->fix ? search->passing_end : search->failing_end;
    for (int i = 0; i < search->count; i++)
        search->points[i].prior = 0;
    if (old_end < 0) {
        spread_by_age(search, new_end, 1);
        return;
    }
    g_autofree bool *before = search_ancestors(search, old_end);
    g_autofree bool *within = search_ancestors(search, new_end);
    double range = 0;
    for (int i = 0; i < search->count; i++)
        range += search->points[i].prior = within[i] && !before[i];
    if (search->fix)
        search->points[search->count - 1].prior = MAX(range, 1) * always_there;
    else
        spread_by_age(search, old_end, MAX(range, 1) * wrong_end);
}
