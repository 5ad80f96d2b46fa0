#include "triage/log/general/stack.h"

#include "base/list.h"
#include "triage/format/text.h"
#include "triage/frames.h"
#include "triage/name.h"

enum {
    MOST_FRAMES = 256,
    LONGEST_REGISTER = 3,
    LONGEST_GAP = 2,    /* Lines between two frames, such as the source that one of them quotes. */
    LONGEST_BANNER = 5, /* Lines after a headline that may say the same in other words. */
    THREAD_REACH = 400, /* Lines from a headline to the failing thread, if all are printed. */
};

typedef enum {
    LINE_OTHER,
    LINE_NAME,  /* Only a name, which any word could be. */
    LINE_PLACE, /* Only a file and line, perhaps of the function on the line before. */
    LINE_CALL,  /* A number and a name, or a name and its arguments. */
    LINE_FRAME,
} LineKind;

typedef struct {
    LineKind kind;
    Frame frame;
    int64_t index; /* -1 if it has no number. */
    bool has_address;
} FrameLine;

static void frame_line_clear(FrameLine *line)
{
    frame_clear(&line->frame);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FrameLine, frame_line_clear)

static void take_part(FrameLine *line, const LogMatch *found)
{
    captures_fill_frame(found, &line->frame);
    line->has_address |= log_match_has(found, CAPTURE_ADDRESS);
    if (log_match_has(found, CAPTURE_INDEX))
        line->index = (int64_t)MIN(log_match_number(found, CAPTURE_INDEX, 10), G_MAXINT);
}

/* Leaves in REST what may be the function's name. */
static void cut_parts(const Excerpt *excerpt, GString *rest, FrameLine *line)
{
    LogMatch found;
    if (excerpt_match(excerpt, SHAPE_PLACE, rest->str, &found) &&
        log_match_has(&found, CAPTURE_FILE)) {
        take_part(line, &found);
        g_string_insert_c(rest, (gssize)excerpt_cut(rest, &found), ' ');
    }
    each_in (LogRule, part, excerpt->formats->shapes[SHAPE_FRAME_PART]) {
        g_string_truncate(rest, strlen(g_strstrip(rest->str)));
        if (log_rule_match(part, rest->str, &found)) {
            take_part(line, &found);
            g_string_insert_c(rest, (gssize)excerpt_cut(rest, &found), ' ');
        }
    }
    g_string_truncate(rest, strlen(g_strstrip(rest->str)));
    while (rest->len && excerpt_match(excerpt, SHAPE_FRAME_FILLER, rest->str, &found))
        excerpt_cut(rest, &found);
}

static LineKind kind_of(const FrameLine *line, const char *name)
{
    const Frame *frame = &line->frame;
    bool is_code = line->has_address || frame->module;
    if (frame->file)
        return *name || frame->function || line->index >= 0 || line->has_address ? LINE_FRAME
                                                                                 : LINE_PLACE;
    /* A short name with an address is a register. */
    if (is_code && (strlen(name) > LONGEST_REGISTER || frame->module || line->index >= 0))
        return LINE_FRAME;
    if (line->index >= 0 && *name && strchr("([", *name)) /* As Lisps print a call. */
        return LINE_CALL;
    if (!frame->function || strchr("([", *name))
        return LINE_OTHER;
    return line->index >= 0 || strchr(name, '(') ? LINE_CALL : LINE_NAME;
}

/* A sentence may end like a frame, as in "failed at take(3)", but seldom with an address. */
static bool match_known_frame(const Excerpt *excerpt, const char *text, bool after_text,
                              LogMatch *found)
{
    return excerpt_match(excerpt, SHAPE_KNOWN_FRAME, text, found) &&
           (found->match.groups[0].start <= text + strspn(text, "#*-> \t") ||
            (after_text && strstr(found->match.groups[0].start, "0x")));
}

bool general_stack_is_known_frame(const Excerpt *excerpt, int index, bool after_text)
{
    return match_known_frame(excerpt, excerpt->lines[index].body, after_text, &(LogMatch){0});
}

static FrameLine parse_by_parts(const Excerpt *excerpt, const char *text)
{
    FrameLine line = {.index = -1};
    g_autoptr(GString) rest = g_string_new(text);
    cut_parts(excerpt, rest, &line);
    LogMatch found;
    if (excerpt_match(excerpt, SHAPE_FRAME_NAME, rest->str, &found)) {
        take_part(&line, &found);
        line.kind = kind_of(&line, rest->str);
    }
    return line;
}

static FrameLine parse_text(const Excerpt *excerpt, const char *text)
{
    LogMatch found;
    if (!match_known_frame(excerpt, text, true, &found))
        return parse_by_parts(excerpt, text);
    FrameLine known = {log_match_has(&found, CAPTURE_CONTINUES) ? LINE_PLACE : LINE_FRAME,
                       .index = -1};
    take_part(&known, &found);
    if (known.frame.line || (known.frame.module && known.frame.function))
        return known;
    /* Some known forms are so loose that they miss the name, or take a place for a part of it. */
    FrameLine parts = parse_by_parts(excerpt, text);
    bool has_more = parts.kind == LINE_FRAME &&
                    (parts.frame.file || (!known.frame.function &&
                                          strlen(parts.frame.function ?: "") > LONGEST_REGISTER));
    frame_line_clear(has_more ? &known : &parts);
    return has_more ? parts : known;
}

static FrameLine parse_line(const StackSearch *search, int index)
{
    const ExcerptLine *source = &search->excerpt->lines[index];
    FrameLine line = parse_text(search->excerpt, source->body);
    const char *text = log_text_skip_prefix(source->text, search->prefix);
    if (line.kind != LINE_OTHER || text <= source->body)
        return line;
    frame_line_clear(&line);
    return parse_text(search->excerpt, text);
}

static LineKind kind_at(const StackSearch *search, int index)
{
    if (index < 0 || index >= search->excerpt->count)
        return LINE_OTHER;
    g_auto(FrameLine) line = parse_line(search, index);
    return line.kind;
}

bool general_stack_is_frame(const StackSearch *search, int index)
{
    return kind_at(search, index) == LINE_FRAME;
}

static bool is_heading(const StackSearch *search, int index, LogMatch *found)
{
    return index >= 0 && index < search->excerpt->count &&
           excerpt_match(search->excerpt, SHAPE_HEADING, search->excerpt->lines[index].body, found);
}

static bool is_numbered(const StackSearch *search, int index)
{
    g_auto(FrameLine) line = parse_line(search, index);
    return line.index >= 0;
}

static bool starts_stack(const StackSearch *search, int index)
{
    LineKind kind = kind_at(search, index);
    if (kind == LINE_FRAME &&
        excerpt_match(search->excerpt, SHAPE_FACT, search->excerpt->lines[index].body, NULL))
        return false;
    if (kind == LINE_OTHER || kind == LINE_FRAME)
        return kind == LINE_FRAME;
    if (kind == LINE_PLACE)
        return ABS(index - search->headline) <= LONGEST_GAP + 1 ||
               is_heading(search, index - 1, NULL);
    /* Above frames that have no numbers, a number and a name are a thread's. */
    if (is_heading(search, index, NULL) ||
        (is_numbered(search, index) && kind_at(search, index + 1) == LINE_FRAME &&
         !is_numbered(search, index + 1)) ||
        g_str_has_suffix(search->excerpt->lines[index].body, ":"))
        return false;
    return is_heading(search, index - 1, NULL) || kind_at(search, index + 1) == LINE_PLACE;
}

/* A stack as it is read, in the order of its lines. */
typedef struct {
    FoundStack found;
    int64_t first_index, last_index;
    LineKind first_kind, last_kind;
} StackReading;

static bool continues_stack(const StackSearch *search, const StackReading *stack, int at,
                            const FrameLine *line)
{
    if (line->kind == LINE_FRAME || line->kind == LINE_PLACE || at == stack->found.first)
        return true;
    if (line->kind == LINE_OTHER)
        return false;
    /* A call among frames that have places is source code, which the frame before it quotes. */
    return line->index >= 0 || (line->kind == stack->last_kind && at == stack->found.last + 1) ||
           (stack->first_kind != LINE_FRAME && stack->first_kind != LINE_PLACE &&
            kind_at(search, at + 1) == LINE_PLACE);
}

static void add_line(StackReading *stack, int at, FrameLine *line)
{
    GPtrArray *frames = stack->found.thread->frames;
    Frame *last = frames->len ? frames->pdata[frames->len - 1] : NULL;
    if (line->kind == LINE_PLACE && last && !last->file && at == stack->found.last + 1) {
        last->file = g_steal_pointer(&line->frame.file);
        last->line = line->frame.line;
    } else {
        g_ptr_array_add(frames, g_memdup2(&line->frame, sizeof(Frame)));
        line->frame = (Frame){0};
    }
    if (!last) {
        stack->first_kind = line->kind;
        stack->first_index = line->index;
    }
    stack->last_index = line->index >= 0 ? line->index : stack->last_index;
    stack->last_kind = line->kind;
    stack->found.has_addresses |= line->has_address || (last && last->module);
    stack->found.last = at;
}

static bool is_main(const Frame *frame)
{
    return frame->function && name_is_main(frame->function);
}

/* A runtime that prints its stack before the message nearly always starts with the outermost call.
 */
static bool is_outermost_first(const StackSearch *search, const StackReading *stack)
{
    const GPtrArray *frames = stack->found.thread->frames;
    LogMatch heading;
    for (int i = 1; i <= LONGEST_GAP; i++)
        if (is_heading(search, stack->found.first - i, &heading) &&
            log_match_has(&heading, CAPTURE_OUTERMOST_FIRST))
            return true;
    if (stack->first_index >= 0)
        return stack->first_index > stack->last_index;
    if (is_main(frames->pdata[0]) != is_main(frames->pdata[frames->len - 1]))
        return is_main(frames->pdata[0]);
    return stack->found.first < search->headline && !search->has_no_headline &&
           !stack->found.has_addresses;
}

/* Puts the innermost frame first, and marks where a signal's handler ends. */
static void finish_stack(const StackSearch *search, StackReading *stack)
{
    bool is_reversed = is_outermost_first(search, stack);
    GPtrArray *read = stack->found.thread->frames, *frames = struct_list_new(&frame_type);
    while (read->len) {
        g_ptr_array_add(frames, g_ptr_array_steal_index(read, is_reversed ? read->len - 1 : 0));
        frames_mark_trampoline(frames);
    }
    g_ptr_array_unref(read);
    stack->found.thread->frames = frames;
}

/* Reads the stack whose first line is FIRST, up to the line END. */
static FoundStack read_stack(const StackSearch *search, int first, int end)
{
    StackReading stack = {.found = {thread_new(), first, first, false}, .last_index = -1};
    for (int at = first; at < end && at - stack.found.last <= LONGEST_GAP + 1 &&
                         stack.found.thread->frames->len < MOST_FRAMES;
         at++) {
        g_auto(FrameLine) line = parse_line(search, at);
        bool restarts = line.index >= 0 && line.index <= stack.first_index &&
                        stack.last_index > stack.first_index;
        if (at > first && (restarts || (line.kind != LINE_FRAME && is_heading(search, at, NULL))))
            break;
        if (continues_stack(search, &stack, at, &line))
            add_line(&stack, at, &line);
    }
    finish_stack(search, &stack);
    return stack.found;
}

/* The line that heads the failing thread's stack, if there is one. Otherwise the headline. */
static int find_failing_thread(const StackSearch *search)
{
    const Excerpt *excerpt = search->excerpt;
    for (int at = search->headline + 1; at < MIN(excerpt->count, search->headline + THREAD_REACH);
         at++)
        if (excerpt_match(excerpt, SHAPE_FAILING_THREAD, excerpt->lines[at].body, NULL))
            return at;
    return search->headline;
}

static FoundStack stack_after(const StackSearch *search, int from, int reach)
{
    const Excerpt *excerpt = search->excerpt;
    for (int at = from + 1; at < excerpt->count && at <= from + reach; at++) {
        if (starts_stack(search, at))
            return read_stack(search, at, excerpt->count);
        /* An error that comes well after the headline owns the stack under it. */
        if (at - search->headline > LONGEST_BANNER &&
            excerpt_match(excerpt, SHAPE_ERROR, excerpt->lines[at].body, NULL))
            break;
    }
    return (FoundStack){0};
}

FoundStack general_stack_after(const StackSearch *search, int reach)
{
    FoundStack first = stack_after(search, find_failing_thread(search), reach);
    if (!first.thread || is_heading(search, first.first - 1, NULL))
        return first;
    /* A message may list some functions, before the stack that has the heading. */
    bool is_list = !((Frame *)first.thread->frames->pdata[0])->module &&
                   first.first > search->headline + 1 && is_heading(search, first.last + 1, NULL);
    FoundStack headed = is_list ? stack_after(search, first.last + 1, 1) : (FoundStack){0};
    thread_free(headed.thread ? first.thread : NULL);
    return headed.thread ? headed : first;
}

static FoundStack stack_before(const StackSearch *search, int reach)
{
    int first = search->headline;
    for (int at = first - 1; at >= 0 && first - at <= reach && search->headline - at < MOST_FRAMES;
         at--) {
        LineKind kind = kind_at(search, at);
        if (kind >= LINE_PLACE || (kind == LINE_NAME && kind_at(search, at + 1) == LINE_PLACE)) {
            first = at;
            reach = LONGEST_GAP + 1;
        } else if (first < search->headline && is_heading(search, at, NULL)) {
            break;
        }
    }
    while (first < search->headline && !starts_stack(search, first))
        first++;
    return first < search->headline ? read_stack(search, first, search->headline) : (FoundStack){0};
}

FoundStack general_stack_last(const Excerpt *excerpt, int end, int reach)
{
    return stack_before(&(StackSearch){excerpt, end + 1, "", true}, reach);
}

static bool has_function(const Thread *thread)
{
    each_in (const Frame, frame, thread->frames)
        if (frame->function || frame->module)
            return true;
    return false;
}

/* One line with an address and a word in it may be anything. */
static bool is_telling(const Thread *thread)
{
    return thread->frames->len > 1 || ((Frame *)thread->frames->pdata[0])->file;
}

FoundStack general_stack_near(const StackSearch *search, int reach)
{
    FoundStack after = general_stack_after(search, reach);
    if (after.thread && has_function(after.thread))
        return after;
    /* A place on the next line may be the failed check's, with the stack further on. */
    FoundStack other = after.thread ? stack_after(search, after.last, reach) : (FoundStack){0};
    if (!other.thread)
        other = stack_before(search, LONGEST_GAP + 1);
    bool is_better =
        other.thread && (after.thread ? has_function(other.thread) : is_telling(other.thread));
    thread_free(is_better ? after.thread : other.thread);
    return is_better ? other : after;
}

void general_stack_give(Thread *thread, Finding *finding)
{
    if (!thread)
        return;
    Frame *top = thread->frames->pdata[0];
    if (!finding->file && top->file && !top->function && !top->module) {
        finding->file = g_strdup(top->file);
        finding->line = top->line;
    }
    if (has_function(thread))
        g_ptr_array_add(finding->stacks, thread);
    else
        thread_free(thread);
}
