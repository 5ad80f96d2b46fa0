#include "controller/model/race.h"

#include "base/text.h"

const char *race_action_name(RaceAction action)
{
    static const char *const names[RACE_ACTION_COUNT] = {"runs", "held", "fails"};
    return names[action];
}

STRUCT_TYPE(RaceStep, race_step, FIELD(RaceStep, lane),
            ENUM_FIELD(RaceStep, action, race_action_name, RACE_ACTION_COUNT),
            FIELD(RaceStep, text),
            STRUCT_FIELD(RaceStep, location, CodeLocation, code_location_type, .flat = true),
            FIELD(RaceStep, code));

static void race_frame_free(Frame *frame)
{
    frame_free(frame);
}

STRUCT_TYPE(Frame, race_frame, FIELD(Frame, function), FIELD(Frame, file),
            FIELD(Frame, line, .null_if_zero = true), FIELD(Frame, module), FIELD(Frame, offset),
            FIELD(Frame, inlined, .omit_if_zero = true),
            FIELD(Frame, generated, .omit_if_zero = true));

STRUCT_TYPE(RaceStack, race_stack, FIELD(RaceStack, heading),
            LIST_FIELD(RaceStack, frames, race_frame_type));

STRUCT_TYPE(Race, race, FIELD(Race, lanes), FIELD(Race, thread_ids, .omit_if_zero = true),
            LIST_FIELD(Race, steps, race_step_type), FIELD(Race, word),
            LIST_FIELD(Race, stacks, race_stack_type), FIELD(Race, failure),
            FIELD(Race, missing_barrier), FIELD(Race, left_out));

char *race_code_in(const SourceExcerpt *source, const CodeLocation *location)
{
    int index = source && source->lines ? location->line - source->first_line : -1;
    return index >= 0 && index < (int)g_strv_length(source->lines)
               ? g_strstrip(g_strdup(source->lines[index]))
               : NULL;
}

bool race_lane_is_held(const Race *race, int lane, guint index)
{
    for (guint i = index + 1; i-- > 0;) {
        const RaceStep *step = race->steps->pdata[i];
        if (step->lane == lane)
            return step->action == RACE_IS_HELD;
    }
    return false;
}

const char *race_lane_of_thread(const Race *race, int64_t id)
{
    for (guint i = 0; id && race->thread_ids && i < race->thread_ids->len && race->lanes[i]; i++)
        if (g_array_index(race->thread_ids, int64_t, i) == id)
            return race->lanes[i];
    return NULL;
}

/* A column for each lane: * for the step at INDEX if MARKED, : for a held thread, and otherwise |.
 */
static GString *draw_lanes(const Race *race, guint index, bool marked)
{
    const RaceStep *step = race->steps->pdata[index];
    GString *line = g_string_new(NULL);
    if (marked)
        g_string_printf(line, "%2u  ", index + 1);
    else
        g_string_assign(line, "    ");
    for (int lane = 0; race->lanes[lane]; lane++) {
        bool own = marked && (step->lane == lane || step->lane == RACE_NO_LANE);
        g_string_append(line, own && step->action == RACE_FAILS      ? "X  "
                              : own                                  ? "*  "
                              : race_lane_is_held(race, lane, index) ? ":  "
                                                                     : "|  ");
    }
    return line;
}

static void add_step_lines(GStrvBuilder *lines, const Race *race, guint index)
{
    const RaceStep *step = race->steps->pdata[index];
    const CodeLocation *location = &step->location;
    g_autoptr(GString) line = draw_lanes(race, index, true);
    g_string_append_printf(line, "%s %s",
                           step->lane == RACE_NO_LANE ? "the test" : race->lanes[step->lane],
                           step->text);
    if (location->function || location->file || location->module) {
        g_autofree char *where = code_location_with_function(location);
        g_string_append_printf(line, " %s", where);
    }
    if (step->action == RACE_FAILS)
        g_string_append_printf(line, ": %s", race->failure);
    g_strv_builder_add(lines, line->str);
    if (step->code) {
        g_autoptr(GString) code = draw_lanes(race, index, false);
        g_string_append_printf(code, "    %s", step->code);
        g_strv_builder_add(lines, code->str);
    }
}

GStrv race_lines(const Race *race)
{
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    g_autoptr(GString) heading = g_string_new("  ");
    for (char **lane = race->lanes; *lane; lane++)
        g_string_append_printf(
            heading, "  %c", g_str_has_prefix(*lane, "thread ") ? (*lane)[strlen("thread ")] : 's');
    if (race->left_out)
        g_string_append_printf(heading, "  (leaving out %d stall%s of the recipe)", race->left_out,
                               text_plural(race->left_out));
    g_strv_builder_add(lines, heading->str);
    for (guint i = 0; i < race->steps->len; i++)
        add_step_lines(lines, race, i);
    return g_strv_builder_end(lines);
}
