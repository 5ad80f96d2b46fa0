# shellcheck shell=bash
# recipe_costs: what the search and the shrinking in ./.farm cost, and whether all the runs of
# `farm repro` left one trace and one log, as a JSON object.
recipe_costs() {
    sqlite3 .farm/farm.db "SELECT json_object(
        'search_cpu', total(cpu) FILTER (WHERE purpose = 0) / 1e6,
        'shrink_cpu', total(cpu) FILTER (WHERE purpose = 2) / 1e6,
        'shrink_runs', total(passed + failed) FILTER (WHERE purpose = 2),
        'identical', json(iif((SELECT count(DISTINCT stall_trace) = 1 AND count(DISTINCT log.hash) <= 1
            FROM runs LEFT JOIN run_stalls ON run_stalls.run_id = runs.id
            LEFT JOIN artifacts log ON log.run_id = runs.id AND log.kind = 0
            WHERE purpose = 1), 'true', 'false'))) FROM counts"
}
