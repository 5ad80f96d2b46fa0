/* [notify]'s webhook, against a receiver on loopback. */
#include "controller/report/notify.h"
#include "controller/store/txn.h"
#include "tests/support/support.h"
#include "web/daemon.h"
#include "web/listener.h"

typedef struct {
    Daemon *daemon;
    Listener *listener;
    _Atomic int refusals;    /* Still to be given. */
    const char *retry_after; /* Sent with each refusal; may be NULL. */
    GAsyncQueue *accepted;   /* json_t */
} Receiver;

static int64_t admit(G_GNUC_UNUSED Request *request, G_GNUC_UNUSED void *data)
{
    return G_MAXINT;
}

static void answer(Request *request, void *data)
{
    Receiver *receiver = data;
    if (receiver->refusals-- > 0) {
        reply_problem(request, HTTP_UNAVAILABLE, "later");
        if (receiver->retry_after)
            reply_header(request, "Retry-After", receiver->retry_after);
        return;
    }
    size_t size;
    g_autoptr(GBytes) body = request_body(request, NULL);
    const char *text = g_bytes_get_data(body, &size);
    g_assert_cmpstr(request_header(request, "Content-Type"), ==, "application/json");
    g_async_queue_push(receiver->accepted, json_parse(text, size, NULL));
    reply_bytes(request, HTTP_OK, "text/plain", "", 0);
}

static void serve_connection(int fd, G_GNUC_UNUSED bool tls, void *receiver)
{
    daemon_serve(((Receiver *)receiver)->daemon, fd);
}

static void raise_alert(Store *store, const char *kind)
{
    Txn *txn = txn_write(store);
    txn_run(txn,
            "INSERT OR IGNORE INTO clusters (id, title, outcome, first_seen, last_seen)"
            " VALUES (1, '<!channel>', ?, 0, 0)",
            OUTCOME_ASSERT);
    txn_run(txn,
            "INSERT INTO alerts (kind, cluster_id, key, time, text) VALUES (?, 1, 0, 0, 'why')",
            kind);
    g_assert_true(txn_end(txn, NULL));
}

static void start_receiver(Receiver *receiver)
{
    receiver->accepted = g_async_queue_new();
    receiver->daemon =
        daemon_start(&(DaemonSpec){.admit = admit, .answer = answer, .data = receiver}, NULL);
    receiver->listener = listener_open("0", NULL);
    listener_start(receiver->listener, serve_connection, receiver);
}

static void stop_receiver(Receiver *receiver)
{
    listener_close(receiver->listener);
    daemon_stop(receiver->daemon);
    g_async_queue_unref(receiver->accepted);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Receiver, stop_receiver)

static Project *project_for(const Receiver *receiver, const char *folder)
{
    g_autofree char *toml = g_strdup_printf(
        "[project]\nname = 'vm'\n[[test]]\ncommand = ['/bin/true']\n[notify]\n"
        "webhook = 'http://127.0.0.1:%d/hook'\ndashboard = 'https://farm.invalid/'\n",
        listener_port(receiver->listener));
    g_autofree char *path = support_write(folder, "farm.toml", toml);
    return project_load(path, NULL);
}

static void retries_until_it_is_accepted_once(void)
{
    g_auto(Receiver) receiver = {.refusals = 2};
    start_receiver(&receiver);
    GAsyncQueue *accepted = receiver.accepted;
    g_autofree char *folder = support_folder();
    g_autoptr(Project) project = project_for(&receiver, folder);
    g_autoptr(Store) store = store_open(folder, STORE_CREATE, NULL);
    Farm farm = {.state = folder, .project = project, .store = store};

    raise_alert(store, "new"); /* Before there was anybody to tell. */
    g_assert_true(notify_start(&farm, NULL));
    raise_alert(store, "gone"); /* Not asked for. */
    raise_alert(store, "culprit");
    raise_alert(store, "regression");
    g_assert_true(notify_task(&farm, NULL, NULL));
    g_assert_true(notify_flush(&farm, NULL));

    g_assert_cmpint(g_async_queue_length(accepted), ==, 2);
    g_autoptr(json_t) first = g_async_queue_pop(accepted);
    g_autoptr(json_t) second = g_async_queue_pop(accepted);
    g_assert_cmpstr(json_get_text(first, "text"), ==,
                    "vm: culprit for #1 &lt;!channel&gt;: why https://farm.invalid/clusters/1");
    g_assert_cmpstr(json_get_text(second, "event"), ==, "regression");
}

/* The receiver refuses once, and would accept whatever came next. */
static int delivered_after_refusal(const char *retry_after)
{
    g_auto(Receiver) receiver = {.refusals = 1, .retry_after = retry_after};
    start_receiver(&receiver);
    g_autofree char *folder = support_folder();
    g_autoptr(Project) project = project_for(&receiver, folder);
    g_autoptr(Store) store = store_open(folder, STORE_CREATE, NULL);
    Farm farm = {.state = folder, .project = project, .store = store};

    g_assert_true(notify_start(&farm, NULL));
    raise_alert(store, "culprit");
    raise_alert(store, "regression");
    g_assert_true(notify_task(&farm, NULL, NULL));
    raise_alert(store, "reopened");
    g_assert_true(notify_flush(&farm, NULL));

    int delivered = g_async_queue_length(receiver.accepted);
    for (int i = 0; i < delivered; i++)
        json_decref(g_async_queue_pop(receiver.accepted));
    return delivered;
}

static void sends_nothing_before_retry_after(void)
{
    g_assert_cmpint(delivered_after_refusal("7200"), ==, 0);
    g_assert_cmpint(delivered_after_refusal("Fri, 31 Dec 2100 23:59:59 GMT"), ==, 0);
    g_assert_cmpint(delivered_after_refusal("2"), ==, 3);
    g_assert_cmpint(delivered_after_refusal("soon"), ==, 3);
}

int main(int argc, char **argv)
{
    g_setenv("no_proxy", "*", true);
    support_init(&argc, &argv);
    g_test_add_func("/webhook/retries", retries_until_it_is_accepted_once);
    g_test_add_func("/webhook/retry-after", sends_nothing_before_retry_after);
    return g_test_run();
}
