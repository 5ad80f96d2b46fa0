#include "controller/store/worker_sessions.h"

#include "controller/store/txn.h"

static const Micros listed_for = 7 * DAY;
static const Micros kept_for = 90 * DAY;

const char *worker_state_name(WorkerState state)
{
    static const char *const names[WORKER_STATE_COUNT] = {[WORKER_WORKING] = "working",
                                                          [WORKER_IDLE] = "idle",
                                                          [WORKER_DRAINING] = "draining",
                                                          [WORKER_LEFT] = "left",
                                                          [WORKER_LOST] = "lost"};
    return names[state];
}

#define ENGINE_FIELD(engine, name)                                                                 \
    ENUM_SET_FIELD(WorkerEngines, archs[engine], arch_name, ARCH_COUNT, .key = (name))
DECLARE_STRUCT_TYPE(WorkerEngines, worker_engines)
STRUCT_TYPE(WorkerEngines, worker_engines, ENGINE_FIELD(ENGINE_QEMU_USER, "qemu-user"),
            ENGINE_FIELD(ENGINE_NATIVE, "native"), ENGINE_FIELD(ENGINE_LIBVIRT, "libvirt"));
G_STATIC_ASSERT(G_N_ELEMENTS(worker_engines_fields) == ENGINE_COUNT);

STRUCT_TYPE(WorkerSession, worker_session, FIELD(WorkerSession, name),
            ENUM_FIELD(WorkerSession, state, worker_state_name, WORKER_STATE_COUNT),
            FIELD(WorkerSession, slots),
            STRUCT_FIELD(WorkerSession, engines, WorkerEngines, worker_engines_type),
            FIELD(WorkerSession, builds), FIELD(WorkerSession, results),
            FIELD(WorkerSession, started), FIELD(WorkerSession, last_seen),
            FIELD(WorkerSession, flagged));

STRUCT_TYPE(WorkerTotals, worker_totals, FIELD(WorkerTotals, worker), FIELD(WorkerTotals, flag),
            FIELD(WorkerTotals, last_day), FIELD(WorkerTotals, runs), FIELD(WorkerTotals, failed),
            FIELD(WorkerTotals, stalled_runs), FIELD(WorkerTotals, stalled_failed));

bool store_worker_heartbeat(Store *store, const WorkerHeartbeat *heartbeat, GError **error)
{
    const char *state = worker_state_name(heartbeat->state);
    g_autoptr(json_t) engines = struct_to_json(&worker_engines_type, &heartbeat->engines);
    g_autofree char *offered = json_dumps(engines, JSON_COMPACT);
    Micros now = clock_wall();

    Txn *txn = txn_write(store);
    if (!txn_run(txn, "UPDATE worker_sessions SET last_seen = ?, state = ? WHERE instance = ?", now,
                 state, heartbeat->instance)) {
        txn_run(txn, "DELETE FROM worker_sessions WHERE last_seen < ?", now - kept_for);
        txn_run(txn,
                "INSERT INTO worker_sessions (instance, worker_id, slots, engines, builds,"
                " started, last_seen, state) VALUES (?, ?, ?, ?, ?, ?6, ?6, ?7)",
                heartbeat->instance, heartbeat->worker, heartbeat->slots, offered,
                heartbeat->builds, now, state);
    }
    return txn_end(txn, error);
}

bool store_last_result(Store *store, const char *instance, int64_t *number, GError **error)
{
    Txn *txn = txn_read(store);
    *number = txn_int(txn, "SELECT last_result FROM worker_sessions WHERE instance = ?", instance);
    return txn_end(txn, error);
}

GPtrArray *store_deliver(Store *store, const char *instance, GArray *deliveries, int64_t first,
                         int64_t last, GError **error)
{
    DeliveredResult *items = (DeliveredResult *)(void *)deliveries->data;
    g_autoptr(GPtrArray) passes = g_ptr_array_new();
    Txn *txn = txn_write(store);
    GPtrArray *wanted = txn_structs(
        txn, &wanted_files_type,
        "SELECT json_extract(value, '$.number') AS number, json_extract(value, '$.run') AS run,"
        " json_extract(value, '$.keep') AS keep FROM worker_sessions, json_each(wanted)"
        " WHERE instance = ? AND json_extract(value, '$.number') >= ?",
        instance, first);

    for (guint i = 0; i < deliveries->len; i++) {
        Recorded *recorded = &items[i].recorded;
        Outcome outcome = items[i].record.report->result.outcome;
        if (outcome == OUTCOME_PASS || outcome == OUTCOME_SCOUTED)
            g_ptr_array_add(passes, &items[i].record);
        else if (store_record_facts(store, &items[i].record, recorded, NULL) &&
                 recorded->keep != KEEP_NOTHING)
            *(WantedFiles *)struct_list_add(&wanted_files_type, wanted) =
                (WantedFiles){items[i].number, recorded->run, recorded->keep};
    }
    store_record_passes(store, passes, NULL);
    g_autoptr(json_t) json = struct_list_to_json(&wanted_files_type, wanted);
    g_autofree char *text = json_to_text(json);
    txn_run(txn,
            "UPDATE worker_sessions SET last_result = max(last_result, ?), wanted = ?"
            " WHERE instance = ?",
            last, text, instance);
    return txn_end_with_list(txn, wanted, error);
}

GPtrArray *store_worker_sessions(Store *store, GError **error)
{
    Micros now = clock_wall();
    Txn *txn = txn_read(store);
    GPtrArray *sessions = txn_structs(
        txn, &worker_session_type,
        "SELECT name, iif(state != 'left' AND abs(?1 - last_seen) > ?2, 'lost', state) AS state,"
        " slots, engines, builds, last_result AS results,"
        " started, last_seen,"
        " (SELECT reason FROM worker_flags WHERE worker_id = id AND last_day IS NULL) AS flagged"
        " FROM worker_sessions JOIN workers ON id = worker_id WHERE last_seen > ?3"
        " ORDER BY state = 'left' OR abs(?1 - last_seen) > ?2, started DESC",
        now, WIRE_LEASE, now - listed_for);
    return txn_end_with_list(txn, sessions, error);
}

GPtrArray *store_worker_totals(Store *store, int first_day, int page, GError **error)
{
    Txn *txn = txn_read(store);
    return txn_end_with_list(
        txn,
        txn_structs(txn, &worker_totals_type,
                    "SELECT name AS worker,"
                    " (SELECT reason FROM worker_flags"
                    "   WHERE worker_id = id AND last_day IS NULL) AS flag,"
                    " (SELECT date(max(day) * 86400, 'unixepoch') FROM rate_workers"
                    "   WHERE worker_id = id) AS last_day,"
                    " ifnull(sum(runs) FILTER (WHERE NOT stalls), 0) AS runs,"
                    " ifnull(sum(failed) FILTER (WHERE NOT stalls), 0) AS failed,"
                    " ifnull(sum(runs) FILTER (WHERE stalls), 0) AS stalled_runs,"
                    " ifnull(sum(failed) FILTER (WHERE stalls), 0) AS stalled_failed"
                    " FROM workers LEFT JOIN rate_workers ON worker_id = id AND day >= ?"
                    " GROUP BY id ORDER BY flag IS NULL, last_day DESC, name LIMIT ? OFFSET ?",
                    first_day, LIST_PAGE_SIZE, (int64_t)page * LIST_PAGE_SIZE),
        error);
}
