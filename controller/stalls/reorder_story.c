/* The hold's event names the instructions. The conflict log adds their call stacks, the names of
 * their words, and the other thread's use of the word that it saw in time. */
#include "controller/stalls/reorder_story.h"

#include "base/list.h"

enum {
    COPY_TAIL = 32 /* Bytes of code. */
};

/* What each access is in the usual case, a writer that publishes data by setting a flag. */
typedef enum {
    PART_DELAYED,   /* The writer's store of the data, or the reader's load of the flag. */
    PART_OVERTAKER, /* The writer's store of the flag, or the reader's load of the data. */
    PART_WITNESS,   /* The other thread's use of the data. */
    PART_PARTNER,   /* The other thread's use of the flag. */
    PART_COUNT,
} Part;

typedef struct {
    ThreadPoint point; /* Its place is 0 if it is not known. */
    bool writes;
    CodeLocation location; /* Borrowed. */
    char *word;            /* Never NULL. */
} Access;

typedef struct {
    Explanation explanation; /* Borrowed, but for its stacks. */
    const StallEvent *event;
    bool delays_store;
    Access accesses[PART_COUNT];
    const Conflict *conflicts[2]; /* Of the delayed access and of the overtaker. May be NULL. */
    GPtrArray *threads;           /* The ids of those that have letters, in that order. */
    GPtrArray *lanes;             /* Their names. */
    Race *race;
} Story;

static bool is_at(const ThreadPoint *point, const Access *access)
{
    return point->place == access->point.place && point->thread == access->point.thread;
}

/* The log has only the last store to a word. In a copy such as memcpy's, that is one which follows
 * the delayed store closely, overlaps it, and so waited behind it. */
static bool may_stand_for(const Story *story, const ThreadPoint *point, const Access *own)
{
    return point->thread == own->point.thread &&
           point->place - own->point.place <= (story->delays_store ? COPY_TAIL : 0);
}

/* OWN is the held thread's. A delayed store's accesses come before the other thread's in the log,
 * and a delayed load's after. Takes the conflict that is nearest to the hold. */
static const Conflict *find_conflict(const Story *story, Access *own, Access *other)
{
    const Conflict *best = NULL;
    int64_t least = INT64_MAX;

    each_record (const Conflict, conflict, story->explanation.run->trace->log.conflicts) {
        const ThreadPoint *near = story->delays_store ? &conflict->earlier : &conflict->later;
        const ThreadPoint *far = story->delays_store ? &conflict->later : &conflict->earlier;
        int64_t distance = ABS((int64_t)(conflict->earlier.position - story->event->position));
        bool fits = other->point.place ? is_at(far, other) && may_stand_for(story, near, own)
                                       : is_at(near, own);
        distance += is_at(near, own) ? 0 : INT32_MAX;
        if (fits && distance < least) {
            best = conflict;
            least = distance;
        }
    }
    if (!best)
        return NULL;
    own->point = story->delays_store ? best->earlier : best->later;
    other->point = story->delays_store ? best->later : best->earlier;
    other->writes =
        best->flags & (story->delays_store ? CONFLICT_LATER_WRITES : CONFLICT_EARLIER_WRITES);
    return best;
}

/* The other thread's access that shares a word with OWN. */
static Part counterpart(const Story *story, Part own)
{
    return (own == PART_DELAYED) == story->delays_store ? PART_WITNESS : PART_PARTNER;
}

static void find_accesses(Story *story)
{
    const StallEvent *event = story->event;
    const Reordering *reordering = &event->reordering;
    Place delayed = steered_run_point(story->explanation.run, event).place;
    Access *accesses = story->accesses;

    accesses[PART_DELAYED] =
        (Access){{delayed, .thread = event->thread}, .writes = story->delays_store};
    accesses[PART_OVERTAKER] = (Access){{reordering->overtaker, .thread = event->thread},
                                        .writes = reordering->overtaker_stores};
    accesses[PART_WITNESS] = (Access){{reordering->witness, .thread = reordering->witness_thread},
                                      .writes = !story->delays_store};
    for (Part own = PART_DELAYED; own <= PART_OVERTAKER; own++)
        story->conflicts[own] =
            find_conflict(story, &accesses[own], &accesses[counterpart(story, own)]);
}

static void name_accesses(Story *story)
{
    Explanation *explanation = &story->explanation;
    g_autoptr(GPtrArray) points = g_ptr_array_new();

    for (Access *access = story->accesses; access < story->accesses + PART_COUNT; access++)
        if (access->point.place)
            g_ptr_array_add(points, &access->point);
    explanation->analysis.stacks =
        call_stacks_new(explanation->symbolizer, &explanation->run->trace->log, points);
    for (Access *access = story->accesses; access < story->accesses + PART_COUNT; access++) {
        if (!access->point.place)
            continue;
        g_autoptr(GPtrArray) frames =
            call_stacks_frames(explanation->analysis.stacks, &access->point);
        const Frame *own = explanation_line(explanation, &access->point).own;
        if (own || frames->len)
            access->location = code_location_of_frame(own ?: frames->pdata[0]);
    }
    for (Part own = PART_DELAYED; own <= PART_OVERTAKER; own++) {
        const Conflict *conflict = story->conflicts[own];
        char *word = conflict ? explanation_word(explanation, conflict) : NULL;
        story->accesses[own].word =
            word ?: g_strdup(own == PART_DELAYED ? "a word" : "another word");
        story->accesses[counterpart(story, own)].word =
            g_strdup(word
                         ?: own == PART_DELAYED ? "the first word"
                                                : "the other word");
    }
}

static char letter_of(Story *story, uint32_t thread)
{
    return stalled_thread_letter(
        &(StalledThread){.number = symbolize_thread_number(story->threads, thread & ~IN_HANDLER)});
}

static int lane_of(Story *story, uint32_t thread)
{
    g_autofree char *name = g_strdup_printf("thread %c", letter_of(story, thread));
    guint index = story->lanes->len;

    if (!g_ptr_array_find_with_equal_func(story->lanes, name, g_str_equal, &index))
        g_ptr_array_add(story->lanes, g_steal_pointer(&name));
    return (int)index;
}

/* LOCATION may be NULL. Takes TEXT. */
static void add_step(Story *story, int lane, RaceAction action, char *text,
                     const CodeLocation *location)
{
    *(RaceStep *)struct_list_add(&race_step_type, story->race->steps) = (RaceStep){
        lane, action, text, location ? code_location_copy(location) : (CodeLocation){0}, NULL};
}

/* In FORMAT, the first %s is a verb and the second the word. */
static void add_access(Story *story, Part part, const char *format)
{
    const Access *access = &story->accesses[part];

    if (access->point.place)
        add_step(story, lane_of(story, access->point.thread), RACE_RUNS,
                 g_strdup_printf(format, access->writes ? "writes" : "reads", access->word),
                 &access->location);
}

static void add_steps(Story *story)
{
    const LoggedThread *failing = story->explanation.failing.thread;
    const CodeLocation *failed_at = story->explanation.failed_at;
    int lane = lane_of(story, story->event->thread);

    if (story->delays_store)
        add_access(story, PART_DELAYED, "%s %s, which no other thread sees yet, in");
    add_access(story, PART_OVERTAKER,
               story->delays_store ? "%s %s, overtaking that store, in"
                                   : "%s %s early, overtaking an earlier load, in");
    add_step(story, lane, RACE_IS_HELD, g_strdup("is held"), NULL);
    if (story->delays_store) {
        add_access(story, PART_PARTNER, "%s %s in");
        add_access(story, PART_WITNESS, "%s %s, before that store has arrived, in");
    } else {
        add_access(story, PART_WITNESS, "%s %s in");
        add_access(story, PART_PARTNER, "%s %s in");
        add_access(story, PART_DELAYED, "only now %s %s, in");
    }
    if (story->delays_store && story->event->left)
        add_step(story, lane, RACE_RUNS, g_strdup("goes on, and its store arrives"), NULL);
    add_step(story, failing ? lane_of(story, failing->id) : RACE_NO_LANE, RACE_FAILS,
             g_strdup(failed_at ? "fails at" : "fails"), failed_at);
}

static char *place_text(const Access *access)
{
    return code_location_text(&access->location) ?: g_strdup("generated code");
}

static const char *noun_of(const Access *access)
{
    return access->writes ? "store" : "load";
}

static char *describe_barrier(Story *story)
{
    const Access *delayed = &story->accesses[PART_DELAYED];
    const Access *overtaker = &story->accesses[PART_OVERTAKER];
    const Access *witness = &story->accesses[PART_WITNESS];
    g_autofree char *first = place_text(delayed), *second = place_text(overtaker);
    g_autofree char *third = place_text(witness);
    GString *text = g_string_new(NULL);

    g_string_printf(text,
                    "A barrier is missing. Thread %c's %s in %s overtook its earlier %s in %s",
                    letter_of(story, story->event->thread), noun_of(overtaker), second,
                    noun_of(delayed), first);
    if (witness->point.place)
        g_string_append_printf(text,
                               story->delays_store ? ", and thread %c saw that in %s"
                                                   : ", and so missed thread %c's store in %s",
                               letter_of(story, witness->point.thread), third);
    if (!story->delays_store)
        g_string_append_printf(
            text, ". Make the load in %s an acquire, or put an acquire fence between the two.",
            first);
    else if (overtaker->writes)
        g_string_append_printf(
            text, ". Make the store in %s a release, or put a release fence between the two.",
            second);
    else
        g_string_append(
            text, ". Put a full fence between the two, or make both sequentially consistent.");
    return g_string_free(text, false);
}

/* A line that is there already moves up. */
static void put_first(GPtrArray *suspects, const Access *access, SuspectRole role)
{
    if (!access->point.place)
        return;
    for (guint i = suspects->len; i-- > 0;)
        if (code_location_same(&((Suspect *)suspects->pdata[i])->location, &access->location))
            g_ptr_array_remove_index(suspects, i);
    Suspect *suspect = g_new(Suspect, 1);
    *suspect = (Suspect){.role = role, .location = code_location_copy(&access->location)};
    g_ptr_array_insert(suspects, 0, suspect);
}

Race *reorder_story_tell(const Explanation *explanation, GPtrArray *suspects)
{
    g_autoptr(Script) script = script_of_holds(explanation->run);
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    Story story = {*explanation, .threads = threads, .lanes = g_ptr_array_new(),
                   .race = g_new(Race, 1)};

    each_record (const Hold, hold, script->holds) {
        symbolize_thread_number(threads, hold->event.thread);
        if (hold->event.reordering.overtakers)
            story.event = &hold->event;
    }
    g_assert(story.event);
    story.delays_store = story.event->reordering.kind == DELAY_STORE;
    *story.race = (Race){.steps = struct_list_new(&race_step_type),
                         .stacks = struct_list_new(&race_stack_type),
                         .left_out = (int)script->holds->len - 1};
    find_accesses(&story);
    name_accesses(&story);
    add_steps(&story);
    story.race->missing_barrier = describe_barrier(&story);
    story.race->lanes = list_to_strv(story.lanes);

    put_first(suspects, &story.accesses[PART_WITNESS], SUSPECT_INTERVENED);
    put_first(suspects, &story.accesses[PART_OVERTAKER], SUSPECT_OVERTOOK);
    put_first(suspects, &story.accesses[PART_DELAYED], SUSPECT_OVERTAKEN);
    for (Part part = 0; part < PART_COUNT; part++)
        g_free(story.accesses[part].word);
    call_stacks_free(story.explanation.analysis.stacks);
    return story.race;
}
