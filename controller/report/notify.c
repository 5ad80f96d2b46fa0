#include "controller/report/notify.h"

#include "base/hash.h"
#include "base/http_client.h"
#include "base/list.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/mask.h"
#include "base/process.h"
#include "base/text.h"
#include "base/toml.h"
#include "base/units.h"
#include "controller/store/outbox.h"

static const Micros longest_wait = HOUR;
static const Micros flush_time = 5 * SECOND;
/* With waits that double from a second up to the longest, this is about a week of trying. */
static const int64_t most_attempts = 180;

static const unsigned default_kinds =
    1U << NEWS_NEW | 1U << NEWS_REGRESSION | 1U << NEWS_REOPENED | 1U << NEWS_CULPRIT;

typedef struct {
    Farm *farm;
    char *command;
    char *webhook;
    char *dashboard;
    unsigned kinds; /* A bit for each NewsKind to send. */
    Micros timeout;
} Notifier;

static void notifier_clear(Notifier *notifier)
{
    g_free(notifier->command);
    g_free(notifier->webhook);
    g_free(notifier->dashboard);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Notifier, notifier_clear)

static bool read_kinds(Notifier *notifier, const Toml *table, GError **error)
{
    g_autoptr(GPtrArray) items = NULL;
    if (!toml_items(table, "on", &items, error))
        return false;
    const char *names[ALERT_KIND_COUNT + 1] = {0};
    for (NewsKind kind = 0; kind < ALERT_KIND_COUNT; kind++)
        names[kind] = news_kind_name(kind);
    notifier->kinds = toml_get(table, "on") ? 0 : default_kinds;
    each_in (const Toml, item, items) {
        int kind;
        if (!toml_choice(item, NULL, names, &kind, error))
            return false;
        notifier->kinds |= 1U << kind;
    }
    return true;
}

/* The token is somewhere after the host, among plain words such as "services" that logs need. */
static void mask_webhook(const char *address)
{
    const char *host = strstr(address, "://");
    const char *path = host ? strpbrk(host + strlen("://"), "/?") : NULL;
    g_auto(GStrv) parts = g_strsplit_set(path ?: "", "/?&=", -1);
    for (char **part = parts; *part; part++)
        if (strlen(*part) >= (strpbrk(*part, G_CSET_DIGITS) ? 6 : 14))
            mask_add_secret(*part);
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
    if (notifier->webhook)
        mask_webhook(notifier->webhook);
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
           read_webhook(notifier, table, error) && read_kinds(notifier, table, error);
}

/* NULL if no dashboard is set. */
static char *alert_url(const Notifier *notifier, const QueuedAlert *alert)
{
    const char *base = notifier->dashboard;
    return base ? g_strdup_printf("%s%sclusters/%s", base, g_str_has_suffix(base, "/") ? "" : "/",
                                  units_id(alert->cluster.id).text)
                : NULL;
}

/* The alert in one line, for people. */
static char *alert_text(const Notifier *notifier, const QueuedAlert *alert)
{
    static const char *const headlines[ALERT_KIND_COUNT] = {[NEWS_NEW] = "new cluster",
                                                            [NEWS_REGRESSION] = "regression in",
                                                            [NEWS_REOPENED] = "reopened",
                                                            [NEWS_CULPRIT] = "culprit for",
                                                            [NEWS_GONE] = "gone:"};
    g_autofree char *url = alert_url(notifier, alert);
    g_autofree char *text = g_strdup_printf(
        "%s: %s #%s %s: %s %s", notifier->farm->project->name, headlines[alert->kind],
        units_id(alert->cluster.id).text, alert->cluster.title, alert->detail, url ?: "");
    return text_one_line(g_strchomp(text), 2000);
}

static char *alert_json(const Notifier *notifier, const QueuedAlert *alert, const char *text)
{
    g_autofree char *url = alert_url(notifier, alert);
    g_autoptr(json_t) message = struct_to_json(&queued_alert_type, alert);
    json_object_set_new(message, "project", json_text(notifier->farm->project->name));
    json_object_set_new(message, "url", json_text(url));
    json_object_set_new(message, "text", json_text(text));
    return json_to_text(message);
}

static bool run_command(const Notifier *notifier, const QueuedAlert *alert,
                        G_GNUC_UNUSED Micros *pause, GError **error)
{
    g_autofree char *text = alert_text(notifier, alert);
    g_autofree char *json = alert_json(notifier, alert, text);
    g_autofree char *input = g_strconcat(json, "\n", NULL);
    g_auto(GStrv) env = g_environ_setenv(NULL, "FARM_EVENT", news_kind_name(alert->kind), true);
    env = g_environ_setenv(env, "FARM_CLUSTER", units_id(alert->cluster.id).text, true);
    env = g_environ_setenv(env, "FARM_TEXT", text, true);
    return process_check(&(ProcessSpec){.argv = STRINGS("sh", "-c", notifier->command),
                                        .env = (const char *const *)env,
                                        .folder = notifier->farm->project->folder,
                                        .input = input,
                                        .timeout = notifier->timeout},
                         NULL, error);
}

static bool call_webhook(const Notifier *notifier, const QueuedAlert *alert, Micros *pause,
                         GError **error)
{
    /* Chat services read "text" as markup, so "@channel" in a log would notify everyone. */
    g_autofree char *plain = alert_text(notifier, alert);
    g_autoptr(GString) text = g_string_new(plain);
    g_string_replace(text, "&", "&amp;", 0);
    g_string_replace(text, "<", "&lt;", 0);
    g_string_replace(text, ">", "&gt;", 0);
    g_string_replace(text, "@", "@\u200b", 0);

    g_autofree char *json = alert_json(notifier, alert, text->str);
    g_autoptr(GBytes) body = g_bytes_new_static(json, strlen(json));
    HttpCall call = {.url = notifier->webhook,
                     .body = body,
                     .idle_timeout = notifier->timeout,
                     .timeout = notifier->timeout};
    int status = 0;
    g_autoptr(HttpClient) client = http_client_new(NULL, NULL, error);
    g_autoptr(GBytes) answer = client ? http_call(client, &call, &status, NULL, error) : NULL;
    *pause = answer ? http_retry_after(client) : 0;
    return answer && (status / 100 == 2 || error_fail(error, "it answered with status %d", status));
}

typedef struct {
    const char *name;
    const char *target; /* NULL if it is not set up. */
    /* If it fails, it may set PAUSE to how long the receiver wants to be sent nothing. */
    bool (*send)(const Notifier *notifier, const QueuedAlert *alert, Micros *pause, GError **error);
} Channel;

/* A pause is kept in a file, so that it holds for later runs too. It is one receiver's, and does
 * not outlast a change of address. */
static char *pause_path(const Notifier *notifier, const Channel *channel)
{
    return g_strdup_printf("%s/notify-pause-%.12s", notifier->farm->state,
                           hash_strings(STRINGS(channel->target)).hex);
}

static bool pause_until(const Notifier *notifier, const Channel *channel, Micros end,
                        GError **error)
{
    g_autofree char *path = pause_path(notifier, channel);
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, end);
    return files_write(path, text, strlen(text), error);
}

/* 0 if the channel is not paused. An end that is too far off is from before the clock was set back.
 */
static Micros pause_end(const Notifier *notifier, const Channel *channel)
{
    g_autofree char *path = pause_path(notifier, channel);
    g_autofree char *text = files_read(path, KIB, NULL, NULL);
    Micros end = text ? g_ascii_strtoll(text, NULL, 10) : 0;
    return end > clock_wall() && end <= clock_wall() + HTTP_LONGEST_RETRY_AFTER ? end : 0;
}

/* One pass over the queues. */
typedef struct {
    Micros due;      /* Alerts whose next try is later than this stay queued. */
    Micros deadline; /* By clock_now(). */
    Cancel *cancel;
    Micros soonest; /* Set to the earliest next try of those that stay queued. */
} DeliveryPass;

/* A try that has begun is never cut short, since the receiver may already have acted on it. */
static bool try_alert(const Notifier *notifier, const Channel *channel, const QueuedAlert *alert,
                      DeliveryPass *pass, GError **error)
{
    Store *store = notifier->farm->store;
    g_autoptr(GError) problem = NULL;
    Micros pause = 0;
    if (channel->send(notifier, alert, &pause, &problem))
        return store_outbox_remove(store, channel->name, alert->id, error);
    if (pause && !pause_until(notifier, channel, clock_wall() + pause, error))
        return false;

    bool last = alert->attempts + 1 >= most_attempts;
    if (!alert->attempts || last)
        log_notice("The [notify] %s failed, and is %s: %s", channel->name,
                   last ? "given up" : "tried again later", problem->message);
    if (last)
        return store_outbox_remove(store, channel->name, alert->id, error);
    Micros next_try = clock_wall() + MIN(SECOND << MIN(alert->attempts, 20), longest_wait);
    pass->soonest = MIN(pass->soonest, next_try);
    return store_outbox_postpone(store, channel->name, alert->id, next_try, error);
}

static bool deliver_by(const Notifier *notifier, const Channel *channel, DeliveryPass *pass,
                       GError **error)
{
    Store *store = notifier->farm->store;
    if (!channel->target)
        return true;
    if (!store_outbox_fill(store, channel->name, notifier->kinds, error))
        return false;
    g_autoptr(GPtrArray) queue = store_outbox(store, channel->name, error);
    if (!queue)
        return false;
    each_in (const QueuedAlert, alert, queue) {
        /* A try that is too far off was planned before the clock was set back. */
        Micros next_try = alert->next_try > clock_wall() + longest_wait ? 0 : alert->next_try;
        Micros paused = pause_end(notifier, channel);
        if (paused || next_try > pass->due || clock_now() > pass->deadline ||
            cancel_is_set(pass->cancel))
            pass->soonest = MIN(pass->soonest, MAX(next_try, paused));
        else if (!try_alert(notifier, channel, alert, pass, error))
            return false;
    }
    return true;
}

static bool deliver(const Notifier *notifier, DeliveryPass *pass, GError **error)
{
    const Channel command = {"command", notifier->command, run_command};
    const Channel webhook = {"webhook", notifier->webhook, call_webhook};
    g_autofree char *path = g_build_filename(notifier->farm->state, "notify.lock", NULL);
    g_auto(Fd) lock = notifier->command || notifier->webhook ? lock_try(path) : -1;

    pass->soonest = G_MAXINT64;
    return lock < 0 || (deliver_by(notifier, &command, pass, error) &&
                        deliver_by(notifier, &webhook, pass, error));
}

bool notify_check_settings(const Project *project, GError **error)
{
    g_auto(Notifier) notifier = {0};
    return notifier_read(&notifier, &(Farm){.project = (Project *)project}, error);
}

bool notify_start(Farm *farm, GError **error)
{
    g_auto(Notifier) notifier = {0};
    return notifier_read(&notifier, farm, error) &&
           deliver(&notifier, &(DeliveryPass){.due = -1}, error);
}

bool notify_task(Farm *farm, Cancel *cancel, GError **error)
{
    g_auto(Notifier) notifier = {0};
    if (!notifier_read(&notifier, farm, error))
        return false;
    DeliveryPass pass;
    do {
        pass = (DeliveryPass){.due = clock_wall(), .deadline = G_MAXINT64, .cancel = cancel};
        if (!deliver(&notifier, &pass, error))
            return false;
    } while (pass.soonest - clock_wall() < 10 * SECOND &&
             cancel_sleep(cancel, MAX(pass.soonest - clock_wall(), 1)));
    return true;
}

bool notify_flush(Farm *farm, GError **error)
{
    g_auto(Notifier) notifier = {0};
    DeliveryPass pass = {.due = G_MAXINT64, .deadline = clock_now() + flush_time};
    if (!notifier_read(&notifier, farm, error))
        return false;
    for (int tries = 0; tries < 3 && pass.soonest != G_MAXINT64 && clock_now() < pass.deadline;
         tries++)
        if (cancel_sleep(NULL, tries * SECOND / 2) && !deliver(&notifier, &pass, error))
            return false;
    if (pass.soonest != G_MAXINT64)
        log_notice("Some alerts are not delivered yet; the next run will try again");
    return true;
}
