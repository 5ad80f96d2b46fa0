#include "controller/report/log/place.h"

#include "base/list.h"
#include "controller/report/log/stream.h"
#include "workers/kept_log.h"

enum {
    MESSAGE_BYTES = 60,   /* How much of a message is looked for. */
    LINES_TO_MESSAGE = 8, /* How far into a report its message may be. */
};

typedef struct {
    const char *name;
    LogPlace best;
    int best_score;
} CaseSearch;

static bool is_word_byte(char byte)
{
    return g_ascii_isalnum(byte) || byte == '_';
}

static const char *find_whole(const char *line, const char *name)
{
    for (const char *at = line; (at = strstr(at, name)); at++)
        if ((at == line || !is_word_byte(at[-1])) && !is_word_byte(at[strlen(name)]))
            return at;
    return NULL;
}

/* The value of the XML attribute that starts with OPENING, between TAG and END. */
static char *attribute(const char *tag, const char *end, const char *opening)
{
    const char *at = g_strstr_len(tag, end - tag, opening);
    if (!at)
        return g_strdup("");
    at += strlen(opening) + 1;
    GString *value = g_string_new_len(at, (gssize)strcspn(at, (char[]){at[-1], '\0'}));
    static const char *const entities[][2] = {
        {"&lt;", "<"}, {"&gt;", ">"}, {"&quot;", "\""}, {"&apos;", "'"}, {"&amp;", "&"}};
    for (size_t i = 0; i < G_N_ELEMENTS(entities); i++)
        g_string_replace(value, entities[i][0], entities[i][1], 0);
    return g_string_free(value, false);
}

static void consider(CaseSearch *search, int score, int64_t line, ptrdiff_t column)
{
    if (score > search->best_score) {
        search->best_score = score;
        search->best = (LogPlace){line, (size_t)column};
    }
}

/* In XML, a case's name is put together from the name and the class in its tag. */
static bool look_for_case(const char *line, int64_t number, void *data)
{
    CaseSearch *search = data;
    const char *whole = find_whole(line, search->name);
    if (whole)
        consider(search, 1, number, whole - line);
    for (const char *tag = line; (tag = strstr(tag, "<test")); tag++) {
        const char *end = strchrnul(tag + 1, '<');
        g_autofree char *name = attribute(tag, end - 1, " name=");
        g_autofree char *class = attribute(tag, end - 1, " classname=");
        if (!*name || !g_str_has_suffix(search->name, name) || !find_whole(search->name, name))
            continue;
        consider(search, 2 + (*class && find_whole(search->name, class)), number, tag - line);
    }
    return true;
}

typedef struct {
    char *message;   /* May be "". */
    int64_t wanted;  /* The finding's line, or 0. */
    LogPlace start;  /* Of the case, if it has one. */
    int64_t skipped; /* Lines of the output that the log has lacked so far; G_MININT if unknown. */
    LogPlace numbered; /* The line that has the wanted number. */
    bool borne_out;    /* The message is there. */
    LogPlace mention;  /* The first of the message. */
} MessageSearch;

static void pass_gap(MessageSearch *search, const char *line, int64_t number)
{
    const char *next = strstr(line, LOG_GAP_LINE);
    if (!search->numbered.line && !search->start.line && search->wanted)
        search->mention = (LogPlace){0};
    search->skipped =
        next ? g_ascii_strtoll(next + strlen(LOG_GAP_LINE), NULL, 10) - number - 1 : G_MININT;
}

static bool look_for_message(const char *line, int64_t number, void *data)
{
    MessageSearch *search = data;
    if (g_str_has_prefix(line, LOG_GAP_START) && strstr(line, LOG_GAP_MIDDLE)) {
        pass_gap(search, line, number);
        return true;
    }
    size_t from = number == search->start.line ? search->start.column : 0;
    const char *found = *search->message ? strstr(line + from, search->message) : NULL;
    if (number + search->skipped == search->wanted)
        search->numbered = (LogPlace){number, found ? (size_t)(found - line) : strlen(line)};
    if (!found || number < search->start.line)
        return true;
    if (!search->mention.line)
        search->mention = (LogPlace){number, (size_t)(found - line)};
    search->borne_out = search->numbered.line && search->numbered.line >= search->start.line &&
                        number - search->numbered.line <= LINES_TO_MESSAGE;
    return !search->borne_out;
}

static bool has_crash_files(const GPtrArray *artifacts)
{
    each_in (const StoredArtifact, artifact, artifacts)
        if (artifact->kind == ARTIFACT_CRASH_FILE)
            return true;
    return false;
}

LogPlace log_place_find(const char *blobs, const GPtrArray *artifacts, const StoredFailure *failure)
{
    const Hash *log = &((const StoredArtifact *)artifacts->pdata[0])->hash;
    const Evidence *evidence = failure->evidence;
    const Finding *cause = evidence->findings->len ? evidence->findings->pdata[0] : NULL;
    CaseSearch in_case = {.name = failure->case_name};
    if (in_case.name && *in_case.name)
        log_each_line(blobs, log, look_for_case, &in_case, NULL);
    /* A case's own tag is a better place than the same message in some later case. */
    if (in_case.best_score > 1)
        return in_case.best;

    const char *text = (cause                ? cause->message
                        : failure->case_name ? evidence->reason
                                             : NULL)
                           ?: "";
    g_autofree char *message = g_strndup(text, MIN(strcspn(text, "\r\n"), MESSAGE_BYTES));
    MessageSearch search = {
        .message = message, .wanted = cause ? cause->log_line : 0, .start = in_case.best};
    log_each_line(blobs, log, look_for_message, &search, NULL);
    /* A signal's name is our word for what the log says, so a mention of it proves little. */
    bool believed = search.numbered.line && !failure->case_name && !has_crash_files(artifacts) &&
                    (!search.mention.line || finding_is_signal(cause));
    if (search.borne_out || believed)
        return search.numbered;
    return search.mention.line ? search.mention : in_case.best;
}
