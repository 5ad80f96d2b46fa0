#include "controller/search/cell_setup.h"

#include "base/error.h"

Target *cell_setup_make_target(const CellSetup *setup, SetupFault *fault, GError **error)
{
    SetupKey key = {cell_image(setup->cell), setup->cell->arch, setup->engine};
    if (setup_faults_find(setup->faults, key, clock_now(), fault))
        return NULL;

    g_autoptr(GError) cause = NULL;
    Target *target = NULL;
    do {
        g_clear_error(&cause);
        target = target_new(setup->farm, setup->cell, setup->product, &setup->engine, setup->cancel,
                            &cause);
    } while (error_is(cause, ERROR_NO_SPACE) && cancel_sleep(setup->cancel, 5 * SECOND));
    if (!cause)
        return target;
    if (error_is(cause, ERROR_USAGE) || cancel_is_set(setup->cancel)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    *fault = setup_faults_add(setup->faults, key, cause->message, clock_now());
    return NULL;
}

RunReport *cell_setup_record_untested(const CellSetup *setup, const Target *target, Outcome outcome,
                                      GError **error)
{
    g_autoptr(RunReport) report = run_report_new();
    g_autoptr(RunSpec) spec = run_spec_new(NULL, PURPOSE_SEARCH, 0, target->timeout);
    report->result.outcome = outcome;
    report->result.reason = g_strdup(target->untested);

    RunRecord record = {.cell = target->cell,
                        .arch = setup->cell->arch,
                        .commit = target->commit,
                        .worker = WORKER_LOCAL,
                        .finished = farm_now(setup->farm),
                        .spec = spec,
                        .report = report};
    return store_record(setup->farm->store, &record, NULL, setup->cancel, error)
               ? g_steal_pointer(&report)
               : NULL;
}
