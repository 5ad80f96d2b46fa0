#include "controller/store/worker_sessions.h"

#include "controller/store/txn.h"

static const Micros listed_for = 7 * DAY;
static const Micros kept_for = 90 * DAY;

bool store_note_session(Store *store, const SessionNote *note, GError **error)
{
    g_autoptr(json_t) engines = json_object();
    for (EngineKind engine = 0; engine < ENGINE_COUNT; engine++) {
        json_t *archs = json_array();
        for (Arch arch = 0; arch < ARCH_COUNT; arch++)
            if (note->archs[engine] >> arch & 1)
                json_array_append_new(archs, json_string(arch_name(arch)));
        json_object_set_new(engines, engine_kind_name(engine), archs);
    }
    g_autofree char *offered = json_dumps(engines, JSON_COMPACT);
    Micros now = clock_wall();

    Txn *txn = txn_write(store);
    if (!txn_run(txn, "UPDATE worker_sessions SET last_seen = ?, state = ? WHERE instance = ?", now,
                 note->state, note->instance)) {
        txn_run(txn, "DELETE FROM worker_sessions WHERE last_seen < ?", now - kept_for);
        txn_run(txn,
                "INSERT INTO worker_sessions (instance, worker_id, slots, engines, builds,"
                " started, last_seen, state) VALUES (?, ?, ?, ?, ?, ?6, ?6, ?7)",
                note->instance, note->worker, note->slots, offered, note->builds, now, note->state);
    }
    return txn_end(txn, error);
}

bool store_last_result(Store *store, const char *instance, int64_t *number, GError **error)
{
    Txn *txn = txn_read(store);
    *number = txn_int(txn, "SELECT last_result FROM worker_sessions WHERE instance = ?", instance);
    return txn_end(txn, error);
}

json_t *store_deliver(Store *store, const char *instance, GArray *deliveries, int64_t first,
                      int64_t last, GError **error)
{
    Delivery *items = (Delivery *)(void *)deliveries->data;
    g_autoptr(GPtrArray) passes = g_ptr_array_new();
    Txn *txn = txn_write(store);
    g_autoptr(json_t) wanted =
        txn_json(txn,
                 "SELECT value ->> 'number' AS number, value ->> 'run' AS run,"
                 " value ->> 'keep' AS keep FROM worker_sessions, json_each(wanted)"
                 " WHERE instance = ? AND value ->> 'number' >= ?",
                 instance, first);

    for (guint i = 0; i < deliveries->len; i++) {
        Recorded *recorded = &items[i].recorded;
        if (items[i].record.report->result.outcome == OUTCOME_PASS)
            g_ptr_array_add(passes, &items[i].record);
        else if (store_record_facts(store, &items[i].record, recorded, NULL) &&
                 recorded->keep != KEEP_NOTHING)
            json_array_append_new(wanted, json_pack("{sI sI si}", "number", items[i].number, "run",
                                                    recorded->run, "keep", recorded->keep));
    }
    store_record_passes(store, passes, NULL);
    g_autofree char *text = json_to_text(wanted);
    txn_run(txn,
            "UPDATE worker_sessions SET last_result = max(last_result, ?), wanted = ?"
            " WHERE instance = ?",
            last, text, instance);
    return txn_end(txn, error) ? g_steal_pointer(&wanted) : NULL;
}

json_t *store_worker_sessions(Store *store, Micros lease, GError **error)
{
    Micros now = clock_wall();
    Txn *txn = txn_read(store);
    g_autoptr(json_t) sessions = txn_json(
        txn,
        "SELECT name, iif(state != 'left' AND abs(?1 - last_seen) > ?2, 'lost', state) AS state,"
        " slots, engines AS 'engines:json', builds AS 'builds:bool', last_result AS results,"
        " started, last_seen,"
        " (SELECT reason FROM worker_flags WHERE worker_id = id AND last_day IS NULL) AS flagged"
        " FROM worker_sessions JOIN workers ON id = worker_id WHERE last_seen > ?3"
        " ORDER BY state = 'left' OR abs(?1 - last_seen) > ?2, started DESC LIMIT 5000",
        now, lease, now - listed_for);
    return txn_end(txn, error) ? g_steal_pointer(&sessions) : NULL;
}
