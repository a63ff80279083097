/* Lines that a pattern's named groups cut into fields. A web server's log is one such pattern. */
#include "node/formats/regex.h"

#include "node/expr/pcre.h"
#include "node/formats/cells/columns.h"
#include "node/formats/framed.h"

#define QUOTED "(?:[^\"\\\\]++|\\\\.)*+"
/* A word of a user's name, which may have several. If one of several is a dash, the fields have
 * been pushed along by something before them, and would be misread. */
#define WORD "(?!- )\\S++"
/* A request that is not HTTP, as scanners send, has no method, path or protocol. */
static const char combined_pattern[] =
    "^(?:(?<vhost>[^\\s:]++:\\d++) (?!- ))?(?<client>\\S++) (?<ident>\\S++) "
    "(?<user>-|" WORD "(?: " WORD ")*?) \\[(?<time>[^]]++)] "
    "\"(?<request>(?<method>[A-Z_-]++) (?<path>(?:[^\"\\\\]|\\\\.)+?)(?: "
    "(?<protocol>HTTP/[0-9.]++))?"
    "(?=\")|" QUOTED ")\" (?<status>\\d{3}|-) (?<bytes>\\d++|-)"
    "(?: \"(?<referer>" QUOTED ")\" \"(?<agent>" QUOTED ")\"(?: ++(?<rest>.++))?)? *+$";

/* What Apache, nginx and log shippers call the same fields. */
static const char *const aliases[][2] = {
    {"host", "client"},
    {"ip", "client"},
    {"client_ip", "client"},
    {"remote_addr", "client"},
    {"remote_host", "client"},
    {"identity", "ident"},
    {"remote_user", "user"},
    {"auth", "user"},
    {"ts", "time"},
    {"timestamp", "time"},
    {"time_local", "time"},
    {"verb", "method"},
    {"request_method", "method"},
    {"uri", "path"},
    {"url", "path"},
    {"request_uri", "path"},
    {"server_protocol", "protocol"},
    {"response", "status"},
    {"status_code", "status"},
    {"size", "bytes"},
    {"body_bytes_sent", "bytes"},
    {"referrer", "referer"},
    {"http_referer", "referer"},
    {"user_agent", "agent"},
    {"http_user_agent", "agent"},
};

typedef WEIR_LIST(size_t) groups;

typedef struct {
    pcre2_code *code;
    pcre2_match_data *match;
    weir_pcre_limits limits;
    size_t field_count;
    groups *fields; /* for each, its groups: alternatives may give several one name */
    bool is_log;
    size_t needed_group; /* without which a log's line is cut short; or 0 */
    weir_buffer text;
} matcher;

/* With no pattern, it is the log's, which is matched by bytes since that is faster. */
static pcre2_code *compile(const char *pattern, weir_error *err)
{
    int cause;
    size_t offset;
    uint32_t options =
        pattern ? PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_DUPNAMES | PCRE2_NEVER_BACKSLASH_C
                : 0;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)(pattern ? pattern : combined_pattern),
                                     PCRE2_ZERO_TERMINATED, options, &cause, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR message[256];
        pcre2_get_error_message(cause, message, sizeof message);
        weir_fail(err, "the pattern is not valid at byte %zu: %s", offset + 1, (char *)message);
    }
    return code;
}

/* For each group, from 0, its name or NULL. */
static weir_strings name_groups(weir_arena *arena, const pcre2_code *code)
{
    uint32_t count, named, entry_size;
    PCRE2_SPTR entry;
    pcre2_pattern_info(code, PCRE2_INFO_CAPTURECOUNT, &count);
    pcre2_pattern_info(code, PCRE2_INFO_NAMECOUNT, &named);
    pcre2_pattern_info(code, PCRE2_INFO_NAMEENTRYSIZE, &entry_size);
    pcre2_pattern_info(code, PCRE2_INFO_NAMETABLE, (void *)&entry);
    weir_strings names = {WEIR_NEW(arena, const char *, count + 1), count + 1, count + 1};
    for (uint32_t i = 0; i < named; i++, entry += entry_size)
        names.items[entry[0] << 8 | entry[1]] =
            weir_arena_format(arena, "%s", (const char *)entry + 2);
    return names;
}

static weir_strings distinct(weir_arena *arena, weir_strings names)
{
    weir_strings out = {0};
    for (size_t i = 0; i < names.count; i++) {
        bool fresh = names.items[i] != NULL;
        for (size_t j = 0; fresh && j < out.count; j++)
            fresh = strcmp(out.items[j], names.items[i]) != 0;
        if (fresh)
            WEIR_PUSH(arena, out, names.items[i]);
    }
    return out;
}

weir_strings weir_pattern_names(weir_arena *arena, const char *pattern)
{
    weir_error err;
    pcre2_code *code = compile(pattern, &err);
    weir_strings names = distinct(arena, name_groups(arena, code));
    pcre2_code_free(code);
    return names;
}

bool weir_pattern_check(const char *pattern, weir_error *err)
{
    pcre2_code *code = compile(pattern, err);
    if (!code)
        return false;
    uint32_t named;
    pcre2_pattern_info(code, PCRE2_INFO_NAMECOUNT, &named);
    pcre2_code_free(code);
    if (named)
        return true;
    weir_fail(err, "the pattern has no named group");
    return weir_error_hint(err, "name one for each column, as in (?<status>\\d+)");
}

static bool fail_missing(const matcher *self, const weir_wanted_field *field, weir_strings known,
                         weir_arena *arena, weir_error *err)
{
    const char *list = "";
    for (size_t i = 0; i < known.count; i++)
        list = weir_arena_format(arena, "%s%s%s", list, i ? ", " : "", known.items[i]);
    weir_fail(err, "%s %s; it has %s",
              self->is_log ? "a web server's log has no field" : "the pattern has no group",
              weir_quote(weir_text_of(field->name)).text, list);
    return weir_error_hint(err, "name the one that fills \"%s\" with FROM '...' after its type",
                           field->column);
}

static bool find_groups(matcher *self, weir_arena *arena, const weir_names *wanted, weir_error *err)
{
    weir_strings names = name_groups(arena, self->code), known = distinct(arena, names);
    size_t width = known.count + (self->is_log ? WEIR_LENGTH(aliases) : 0);
    weir_text *header = WEIR_NEW(arena, weir_text, width);
    for (size_t i = 0; i < width; i++)
        header[i] = weir_text_of(i < known.count ? known.items[i] : aliases[i - known.count][0]);
    weir_match match = weir_names_match(wanted, header, width, arena);
    self->field_count = wanted->fields.count;
    self->fields = WEIR_NEW(arena, groups, self->field_count);
    for (size_t f = 0; f < self->field_count; f++) {
        if (match.places[f] == WEIR_NO_PLACE && f < wanted->required)
            return fail_missing(self, &wanted->fields.items[f], known, arena, err);
        if (match.places[f] == WEIR_NO_PLACE)
            continue;
        size_t place = (size_t)match.places[f];
        const char *name =
            place < known.count ? known.items[place] : aliases[place - known.count][1];
        for (size_t group = 0; group < names.count; group++)
            if (names.items[group] && strcmp(names.items[group], name) == 0)
                WEIR_PUSH(arena, self->fields[f], group);
        if (self->is_log && (strcmp(name, "referer") == 0 || strcmp(name, "agent") == 0))
            self->needed_group = self->fields[f].items[0];
    }
    return weir_names_check(wanted, &match, arena, err);
}

static void close_matcher(void *state)
{
    matcher *self = state;
    pcre2_match_data_free(self->match);
    weir_pcre_limits_free(&self->limits);
    pcre2_code_free(self->code);
    weir_buffer_free(&self->text);
}

static void *open_matcher(weir_arena *arena, const weir_decoder_setup *setup, const char *pattern,
                          weir_error *err)
{
    matcher *self = WEIR_NEW(arena, matcher, 1);
    self->is_log = !pattern;
    self->code = compile(pattern, err);
    if (!self->code || !find_groups(self, arena, weir_columns_names(setup->columns), err)) {
        close_matcher(self);
        return NULL;
    }
    pcre2_jit_compile(self->code, PCRE2_JIT_COMPLETE); /* If that fails, it is interpreted. */
    self->match = pcre2_match_data_create_from_pattern(self->code, NULL);
    WEIR_ASSERT(self->match);
    self->limits = weir_pcre_limits_new();
    return self;
}

static void *open_regex(weir_arena *arena, const weir_decoder_setup *setup, weir_error *err)
{
    if (setup->options.pattern)
        return open_matcher(arena, setup, setup->options.pattern, err);
    weir_fail(err, "the format regex needs a pattern");
    weir_error_hint(err, "set pattern = '...', with a named group for each column");
    return NULL;
}

static void *open_log(weir_arena *arena, const weir_decoder_setup *setup, weir_error *err)
{
    return open_matcher(arena, setup, NULL, err);
}

/* Servers write a dash for nothing, and a backslash before a quote or a backslash. */
static void put_logged(matcher *self, weir_sheet *sheet, size_t field, weir_text text)
{
    if (text.size == 1 && text.bytes[0] == '-')
        return;
    if (memchr(text.bytes, '\\', text.size)) {
        char *start = weir_buffer_reserve(&self->text, text.size), *at = start;
        for (weir_cursor cursor = weir_cursor_on(text); !weir_cursor_done(&cursor);) {
            *at++ = *cursor.at++;
            if (at[-1] == '\\' && strspn((char[]){weir_cursor_peek(&cursor), 0}, "\"\\"))
                at[-1] = *cursor.at++;
        }
        text = (weir_text){start, (size_t)(at - start)};
    }
    weir_sheet_put(sheet, field, text);
}

static bool explain_mismatch(const matcher *self, weir_text line, int result, weir_error *err)
{
    if (result < PCRE2_ERROR_NOMATCH) {
        weir_fail(err, "the pattern is too costly on this line");
        return weir_error_hint(err, "start it with ^, and put no repeat inside another");
    }
    if (!self->is_log)
        return weir_fail(err, "it does not match the pattern%s",
                         weir_is_space(line.bytes[line.size - 1]) ? ", and ends in a space" : "");
    if (result > 0)
        return weir_fail(
            err, "it has no referer and agent, so it is cut short or in the common log format");
    size_t quotes = 0;
    for (size_t i = 0; i < line.size; i += 1 + (line.bytes[i] == '\\'))
        quotes += line.bytes[i] == '"';
    if (quotes % 2)
        return weir_fail(
            err,
            "it is not in the combined log format: a quote is not closed, so it may be cut short");
    weir_fail(err, "it is not in the combined log format");
    return weir_error_hint(err, "if the server logs other fields, or with a prefix, set pattern");
}

static bool parse_line(void *state, weir_text line, weir_sheet *sheet, weir_error *err)
{
    matcher *self = state;
    if (!weir_text_trim(line).size)
        return true;
    int count = pcre2_match(self->code, (PCRE2_SPTR)line.bytes, line.size, 0, 0, self->match,
                            self->limits.context);
    if (count <= (int)self->needed_group)
        return explain_mismatch(self, line, count, err);
    const size_t *bounds = pcre2_get_ovector_pointer(self->match);
    weir_sheet_add_row(sheet);
    for (size_t f = 0; f < self->field_count; f++) {
        for (size_t i = self->fields[f].count; i-- > 0;) {
            size_t group = self->fields[f].items[i];
            if (group >= (size_t)count || bounds[2 * group] == PCRE2_UNSET)
                continue;
            weir_text text = {line.bytes + bounds[2 * group],
                              bounds[2 * group + 1] - bounds[2 * group]};
            if (self->is_log)
                put_logged(self, sheet, f, text);
            else
                weir_sheet_put(sheet, f, text);
        }
    }
    return true;
}

WEIR_FRAMED_DECODER(regex, .framing = &weir_line_framing, .open = open_regex,
                    .close = close_matcher, .parse = parse_line);
WEIR_FRAMED_DECODER(combined, .framing = &weir_line_framing, .pointed = true, .open = open_log,
                    .close = close_matcher, .parse = parse_line);
