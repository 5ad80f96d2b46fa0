#include "controller/report/notify.h"

#include "base/http_client.h"
#include "base/json_items.h"
#include "base/list.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "base/toml.h"
#include "controller/store/outbox.h"

static const Micros longest_wait = HOUR;
static const Micros flush_time = 5 * SECOND;
/* With waits that double from a second up to the longest, this is about a week of trying. */
static const int64_t most_attempts = 180;

static const char *const events[] = {"new", "regression", "reopened", "culprit", "gone", NULL};
static const char *const headlines[] = {"new cluster", "regression in", "reopened", "culprit for",
                                        "gone:"};

typedef struct {
    Farm *farm;
    char *command;
    char *webhook;
    char *dashboard;
    json_t *events;
    Micros timeout;
} Notifier;

static void notifier_clear(Notifier *notifier)
{
    g_free(notifier->command);
    g_free(notifier->webhook);
    g_free(notifier->dashboard);
    json_decref(notifier->events);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Notifier, notifier_clear)

static bool read_events(Notifier *notifier, const Toml *table, GError **error)
{
    g_autoptr(GPtrArray) items = NULL;
    if (!toml_items(table, "on", &items, error))
        return false;
    notifier->events = toml_get(table, "on")
                           ? json_array()
                           : json_texts(STRINGS("new", "regression", "reopened", "culprit"));
    each_in (const Toml, item, items) {
        int event;
        if (!toml_choice(item, NULL, events, &event, error))
            return false;
        json_array_append_new(notifier->events, json_string(events[event]));
    }
    return true;
}

/* A webhook's address is a secret, so it may come from the environment: "$NAME". Where that is not
 * set, as on a developer's own machine, nothing is sent. */
static bool read_webhook(Notifier *notifier, const Toml *table, GError **error)
{
    if (!toml_text(table, "webhook", &notifier->webhook, error))
        return false;
    if (notifier->webhook && *notifier->webhook == '$') {
        g_autofree char *name =
            g_strstrip(g_strdelimit(g_steal_pointer(&notifier->webhook), "${}", ' '));
        const char *value = g_getenv(name);
        notifier->webhook = value && *value ? g_strdup(value) : NULL;
    }
    const char *scheme = notifier->webhook ? g_uri_peek_scheme(notifier->webhook) : "https";
    return (scheme && g_strv_contains(STRINGS("http", "https"), scheme)) ||
           toml_fail(toml_get(table, "webhook"), error,
                     "a webhook's address starts with https:// or http://");
}

static bool notifier_read(Notifier *notifier, Farm *farm, GError **error)
{
    const Toml *table = NULL;
    *notifier = (Notifier){.farm = farm, .timeout = 10 * SECOND};
    return toml_table(farm->project ? farm->project->document : NULL, "notify", &table, error) &&
           toml_only(table, STRINGS("command", "webhook", "on", "dashboard", "timeout"), error) &&
           toml_text(table, "command", &notifier->command, error) &&
           toml_text(table, "dashboard", &notifier->dashboard, error) &&
           toml_time(table, "timeout", &notifier->timeout, error) &&
           read_webhook(notifier, table, error) && read_events(notifier, table, error);
}

static json_t *make_message(const Notifier *notifier, const json_t *entry)
{
    const json_t *cluster = json_object_get(entry, "cluster");
    const char *id = json_get_text(cluster, "id");
    const char *event = json_get_text(entry, "event");
    const char *project = notifier->farm->project->name;
    const char *base = notifier->dashboard;
    g_autofree char *url =
        base ? g_strconcat(base, g_str_has_suffix(base, "/") ? "" : "/", "clusters/", id, NULL)
             : NULL;
    g_autofree char *words =
        g_strdup_printf("%s: %s #%s %s: %s %s", project,
                        headlines[text_index(event, events, G_N_ELEMENTS(headlines))], id,
                        json_get_text(cluster, "title"), json_get_text(entry, "detail"), url ?: "");
    g_autofree char *line = text_one_line(g_strchomp(words), 2000);
    return json_pack("{so ss so sO sO sO so so}", "id",
                     json_u64((uint64_t)json_get_int(entry, "alert")), "event", event, "project",
                     json_text(project), "time", json_object_get(entry, "time"), "cluster", cluster,
                     "detail", json_object_get(entry, "detail"), "url", json_text(url), "text",
                     json_text(line));
}

static bool run_command(const Notifier *notifier, json_t *message, GError **error)
{
    const json_t *cluster = json_object_get(message, "cluster");
    g_autofree char *json = json_to_text(message);
    g_autofree char *input = g_strconcat(json, "\n", NULL);
    g_auto(GStrv) env = g_environ_setenv(NULL, "FARM_EVENT", json_get_text(message, "event"), true);
    env = g_environ_setenv(env, "FARM_CLUSTER", json_get_text(cluster, "id"), true);
    env = g_environ_setenv(env, "FARM_TEXT", json_get_text(message, "text"), true);
    return process_check(&(ProcessSpec){.argv = STRINGS("sh", "-c", notifier->command),
                                        .env = (const char *const *)env,
                                        .folder = notifier->farm->project->folder,
                                        .input = input,
                                        .timeout = notifier->timeout},
                         NULL, error);
}

static bool call_webhook(const Notifier *notifier, json_t *message, GError **error)
{
    /* Chat services read "text" as markup, in which a log could page a whole channel. */
    g_autoptr(GString) text = g_string_new(json_get_text(message, "text"));
    g_string_replace(text, "&", "&amp;", 0);
    g_string_replace(text, "<", "&lt;", 0);
    g_string_replace(text, ">", "&gt;", 0);
    g_string_replace(text, "@", "@\u200b", 0);
    json_object_set_new(message, "text", json_string(text->str));

    g_autofree char *json = json_to_text(message);
    g_autoptr(GBytes) body = g_bytes_new_static(json, strlen(json));
    HttpCall call = {.url = notifier->webhook,
                     .body = body,
                     .idle_timeout = notifier->timeout,
                     .timeout = notifier->timeout};
    int status = 0;
    g_autoptr(HttpClient) client = http_client_new(NULL, NULL, error);
    g_autoptr(GBytes) answer = client ? http_call(client, &call, &status, NULL, error) : NULL;
    return answer && (status / 100 == 2 || error_fail(error, "it answered with status %d", status));
}

typedef struct {
    const char *name;
    const char *target; /* NULL if it is not set up. */
    bool (*send)(const Notifier *notifier, json_t *message, GError **error);
} Channel;

/* One pass over the queues. */
typedef struct {
    Micros due;      /* Entries whose next try is later are left. */
    Micros deadline; /* By clock_now(). */
    Cancel *cancel;
    Micros soonest; /* Becomes the next try of those that are left. */
} Round;

/* A try that has begun is never cut short, since it may have had its effect. */
static bool try_entry(const Notifier *notifier, const Channel *channel, const json_t *entry,
                      Round *round, GError **error)
{
    Store *store = notifier->farm->store;
    int64_t alert = json_get_int(entry, "alert");
    int64_t attempts = json_get_int(entry, "attempts");
    g_autoptr(json_t) message = make_message(notifier, entry);
    g_autoptr(GError) problem = NULL;
    if (channel->send(notifier, message, &problem))
        return store_outbox_remove(store, channel->name, alert, error);

    bool last = attempts + 1 >= most_attempts;
    if (!attempts || last)
        log_notice("The [notify] %s failed, and is %s: %s", channel->name,
                   last ? "given up" : "tried again later", problem->message);
    if (last)
        return store_outbox_remove(store, channel->name, alert, error);
    Micros next_try = clock_wall() + MIN(SECOND << MIN(attempts, 20), longest_wait);
    round->soonest = MIN(round->soonest, next_try);
    return store_outbox_postpone(store, channel->name, alert, next_try, error);
}

static bool deliver_by(const Notifier *notifier, const Channel *channel, Round *round,
                       GError **error)
{
    Store *store = notifier->farm->store;
    if (!channel->target)
        return true;
    if (!store_outbox_fill(store, channel->name, notifier->events, error))
        return false;
    g_autoptr(json_t) queue = store_outbox(store, channel->name, error);
    each_item (entry, queue) {
        /* A try that is too far off was planned before the clock was set back. */
        Micros next_try = json_get_int(entry, "next_try");
        next_try = next_try > clock_wall() + longest_wait ? 0 : next_try;
        if (next_try > round->due || clock_now() > round->deadline || cancel_is_set(round->cancel))
            round->soonest = MIN(round->soonest, next_try);
        else if (!try_entry(notifier, channel, entry, round, error))
            return false;
    }
    return queue;
}

static bool deliver(const Notifier *notifier, Round *round, GError **error)
{
    const Channel command = {"command", notifier->command, run_command};
    const Channel webhook = {"webhook", notifier->webhook, call_webhook};
    g_autofree char *path = g_build_filename(notifier->farm->state, "notify.lock", NULL);
    g_auto(Fd) lock = notifier->command || notifier->webhook ? lock_try(path) : -1;

    round->soonest = G_MAXINT64;
    return lock < 0 || (deliver_by(notifier, &command, round, error) &&
                        deliver_by(notifier, &webhook, round, error));
}

bool notify_check_settings(const Project *project, GError **error)
{
    g_auto(Notifier) notifier = {0};
    return notifier_read(&notifier, &(Farm){.project = (Project *)project}, error);
}

bool notify_start(Farm *farm, GError **error)
{
    g_auto(Notifier) notifier = {0};
    return notifier_read(&notifier, farm, error) && deliver(&notifier, &(Round){.due = -1}, error);
}

bool notify_task(Farm *farm, Cancel *cancel, GError **error)
{
    g_auto(Notifier) notifier = {0};
    if (!notifier_read(&notifier, farm, error))
        return false;
    Round round;
    do {
        round = (Round){.due = clock_wall(), .deadline = G_MAXINT64, .cancel = cancel};
        if (!deliver(&notifier, &round, error))
            return false;
    } while (round.soonest - clock_wall() < 10 * SECOND &&
             cancel_sleep(cancel, MAX(round.soonest - clock_wall(), 1)));
    return true;
}

bool notify_flush(Farm *farm, GError **error)
{
    g_auto(Notifier) notifier = {0};
    Round round = {.due = G_MAXINT64, .deadline = clock_now() + flush_time};
    if (!notifier_read(&notifier, farm, error))
        return false;
    for (int tries = 0; tries < 3 && round.soonest != G_MAXINT64 && clock_now() < round.deadline;
         tries++)
        if (cancel_sleep(NULL, tries * SECOND / 2) && !deliver(&notifier, &round, error))
            return false;
    if (round.soonest != G_MAXINT64)
        log_notice("Some alerts are not delivered yet; the next run will try again");
    return true;
}
