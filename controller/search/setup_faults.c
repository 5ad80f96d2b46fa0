#include "controller/search/setup_faults.h"

static const Micros first_wait = 2 * SECOND;
static const Micros longest_wait = 10 * MINUTE;

typedef struct {
    SetupKey setup;
    SetupFault fault;
    Micros wait;
} FailedSetup;

struct SetupFaults {
    GMutex lock;
    GArray *failed; /* FailedSetup */
};

void setup_fault_clear(SetupFault *fault)
{
    g_clear_pointer(&fault->reason, g_free);
}

static void failed_setup_clear(void *data)
{
    setup_fault_clear(&((FailedSetup *)data)->fault);
}

SetupFaults *setup_faults_new(void)
{
    SetupFaults *faults = g_new(SetupFaults, 1);
    faults->failed = g_array_new(FALSE, FALSE, sizeof(FailedSetup));
    g_array_set_clear_func(faults->failed, failed_setup_clear);
    g_mutex_init(&faults->lock);
    return faults;
}

void setup_faults_free(SetupFaults *faults)
{
    g_array_unref(faults->failed);
    g_mutex_clear(&faults->lock);
    g_free(faults);
}

static FailedSetup *look_up(const SetupFaults *faults, SetupKey setup)
{
    for (guint i = 0; i < faults->failed->len; i++) {
        FailedSetup *failed = &g_array_index(faults->failed, FailedSetup, i);
        if (failed->setup.image == setup.image && failed->setup.arch == setup.arch &&
            failed->setup.engine == setup.engine)
            return failed;
    }
    return NULL;
}

static SetupFault copy_fault(const FailedSetup *failed)
{
    return (SetupFault){g_strdup(failed->fault.reason), failed->fault.retry_at};
}

SetupFault setup_faults_add(SetupFaults *faults, SetupKey setup, const char *reason, Micros now)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&faults->lock);
    FailedSetup *failed = look_up(faults, setup);

    if (!failed) {
        g_array_append_val(faults->failed, ((FailedSetup){.setup = setup}));
        failed = &g_array_index(faults->failed, FailedSetup, faults->failed->len - 1);
    }
    /* Tries that were made side by side count as one. */
    if (now >= failed->fault.retry_at) {
        failed->wait = CLAMP(2 * failed->wait, first_wait, longest_wait);
        failed->fault.retry_at = now + failed->wait;
    }
    g_free(failed->fault.reason);
    failed->fault.reason = g_strdup(reason);
    return copy_fault(failed);
}

bool setup_faults_find(SetupFaults *faults, SetupKey setup, Micros now, SetupFault *fault)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&faults->lock);
    const FailedSetup *failed = look_up(faults, setup);

    if (!failed || now >= failed->fault.retry_at)
        return false;
    *fault = copy_fault(failed);
    return true;
}

void setup_faults_forget(SetupFaults *faults)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&faults->lock);
    g_array_set_size(faults->failed, 0);
}
