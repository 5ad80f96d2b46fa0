#include "controller/model/rates/query.h"

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "images/arch.h"

enum {
    MOST_VALUES = 200, /* Of one filter. */
    LONGEST_VALUE = 4096,
};

static const char *const groupings[] = {"day",     "commit", "test", "arch", "config",
                                        "flavour", "worker", "cell", NULL};

const char *const rate_query_options[] = {"by",     "test",   "arch",  "config", "flavour",
                                          "commit", "worker", "since", "until",  "cluster",
                                          "limit",  "sort",   NULL};

const char *dimension_name(Dimension dimension)
{
    return groupings[dimension];
}

void rate_query_clear(RateQuery *query)
{
    for (Dimension dimension = 0; dimension < BY_COUNT; dimension++)
        g_clear_pointer(&query->filters[dimension], g_ptr_array_unref);
}

static void add_filter(RateQuery *query, Dimension dimension, const char *value)
{
    if (!query->filters[dimension])
        query->filters[dimension] = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(query->filters[dimension], g_strdup(value));
}

void rate_query_for_test(RateQuery *query, const char *test)
{
    query->exact_test = true;
    g_clear_pointer(&query->filters[BY_TEST], g_ptr_array_unref);
    add_filter(query, BY_TEST, test);
}

bool rates_parse_moment(const char *text, Micros *moment, GError **error)
{
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    size_t length = strlen(text);
    const char *rest = length == strlen("2027-01-31")         ? "T00:00:00"
                       : length == strlen("2027-01-31 08:30") ? ":00"
                                                              : "";
    g_autofree char *whole = g_strconcat(text, rest, NULL);
    g_autoptr(GDateTime) date = g_date_time_new_from_iso8601(whole, utc);
    Micros ago;
    if (date)
        *moment = g_date_time_to_unix(date) * SECOND;
    else if (text[strspn(text, G_CSET_DIGITS)] && units_parse_time(text, &ago, NULL))
        *moment = clock_wall() - ago;
    else
        return error_usage(
            error, "'%s' is neither a date such as 2027-01-31 nor a time ago such as 7d", text);
    *moment = MAX(*moment, 0);
    return true;
}

/* DAY is one of QUERY's bounds. */
static bool set_day(RateQuery *query, int *day, const char *text, GError **error)
{
    Micros moment;
    if (!rates_parse_moment(text, &moment, error))
        return false;
    *day = (int)MAX(moment / DAY, 1);
    return !query->last_day || query->first_day <= query->last_day ||
           error_usage(error, "'%s' leaves no day, as since is later than until", text);
}

static bool add_grouping(RateQuery *query, const char *name, GError **error)
{
    name = !g_ascii_strcasecmp(name, "architecture") ? "arch"
           : !g_ascii_strcasecmp(name, "flavor")     ? "flavour"
                                                     : name;
    int index = text_index(name, groupings, G_N_ELEMENTS(groupings) - 1);
    if (index < 0) {
        g_autofree char *hint = text_suggest(name, groupings);
        g_autofree char *all = g_strjoinv(", ", (char **)groupings);
        return error_usage(error, "cannot group by '%s', only by %s%s", name, all, hint);
    }
    query->by |= index < BY_COUNT ? 1U << index : BY_CELL_BITS;
    return true;
}

static bool add_item(RateQuery *query, const char *option, const char *item, GError **error)
{
    if (g_str_equal(option, "by"))
        return add_grouping(query, item, error);
    Dimension dimension = text_index(option, groupings, BY_COUNT);
    if (dimension == BY_ARCH) {
        Arch arch;
        if (!arch_parse(item, &arch, error))
            return false;
        item = arch_name(arch);
    }
    if (dimension == BY_COMMIT && item[strspn(item, "0123456789abcdefABCDEF")])
        return error_usage(error, "'%s' is not a commit's sha, or the start of one", item);
    if (query->filters[dimension] && query->filters[dimension]->len == MOST_VALUES)
        return error_usage(error, "a filter has at most %d values", MOST_VALUES);
    add_filter(query, dimension, item);
    return true;
}

static bool set_order(RateQuery *query, const char *name, GError **error)
{
    static const char *const names[] = {"rate", "failed", "runs", "name"};
    int index = text_index(name, names, G_N_ELEMENTS(names));
    if (index < 0)
        return error_usage(error, "rows sort by rate, failed, runs or name, not '%s'", name);
    query->order = ORDER_RATE + index;
    return true;
}

bool rate_query_set(RateQuery *query, const char *option, const char *value, GError **error)
{
    if (strlen(value) > LONGEST_VALUE)
        return error_usage(error, "a value has at most %d bytes", LONGEST_VALUE);
    if (g_str_equal(option, "since"))
        return set_day(query, &query->first_day, value, error);
    if (g_str_equal(option, "until"))
        return set_day(query, &query->last_day, value, error);
    if (g_str_equal(option, "cluster"))
        return true;
    if (g_str_equal(option, "sort"))
        return set_order(query, value, error);
    if (g_str_equal(option, "limit"))
        return g_ascii_string_to_signed(value, 10, 0, G_MAXINT, &query->limit, NULL) ||
               error_usage(error, "'%s' is not a number of rows", value);
    if (g_str_equal(option, "test"))
        return add_item(query, option, value, error);
    g_auto(GStrv) items = g_strsplit(value, ",", -1);
    for (char **item = items; *item; item++)
        if (*g_strstrip(*item) && !add_item(query, option, *item, error))
            return false;
    return true;
}
