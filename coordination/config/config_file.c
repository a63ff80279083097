#include "coordination/config/config_file.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "coordination/folder.h"

enum { MOST_FILE_BYTES = 1 << 20 };

typedef struct {
    const cfg_t *section;
    const char *key;
    int line;
} sighting;

struct weir_config_file {
    weir_arena *arena;
    weir_source_text *source;
    char *bare; /* the text with its comments blanked */
    WEIR_LIST(size_t) line_starts;
    WEIR_LIST(sighting) sightings;
    cfg_t *top;
    weir_error *err;
    bool failed;
};

/* libconfuse gives its callbacks no context. */
static weir_config_file *parsing;

static weir_span span_at(const weir_config_file *self, size_t offset, size_t size)
{
    return (weir_span){self->source, (uint32_t)offset, (uint32_t)size};
}

static bool is_word(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte == '-';
}

static const char *find_word(const char *from, const char *to, const char *word)
{
    size_t size = strlen(word);
    for (const char *at = from; size && (at = memmem(at, (size_t)(to - at), word, size)); at++)
        if ((at == from || !is_word(at[-1])) && !is_word(at[size]))
            return at;
    return NULL;
}

/* The word on that line, or else the line's start. */
static weir_span span_on_line(const weir_config_file *self, int line, const char *word)
{
    size_t number = WEIR_MIN((size_t)WEIR_MAX(line, 1), self->line_starts.count);
    const char *start = self->bare + self->line_starts.items[number - 1];
    const char *found = find_word(start, strchrnul(start, '\n'), word);
    return found ? span_at(self, (size_t)(found - self->bare), strlen(word))
                 : span_at(self, (size_t)(start - self->bare) + strspn(start, " \t"), 1);
}

static bool check_variable(const weir_config_file *self, size_t at, weir_error *err)
{
    size_t size = strcspn(self->bare + at + 2, ":}\n");
    const char *name = weir_arena_text(self->arena, self->bare + at + 2, size);
    if (self->bare[at + 2 + size] != '}' || getenv(name))
        return true;
    weir_fail_at(err, span_at(self, at, size + 3), "the environment has no variable %s", name);
    return weir_error_hint(err, "set it, or give a default: ${%s:-VALUE}", name);
}

/* The size of the comment that starts there, or 0. */
static size_t comment_size(const char *text, size_t at)
{
    bool apart = at == 0 || strchr(" \t\r\n{},=\"'", text[at - 1]);
    if (text[at] == '#' || (apart && strncmp(text + at, "//", 2) == 0))
        return strcspn(text + at, "\n");
    if (!apart || strncmp(text + at, "/*", 2) != 0)
        return 0;
    const char *end = strstr(text + at + 2, "*/");
    return end ? (size_t)(end + 2 - (text + at)) : 0;
}

/* libconfuse miscounts lines after a comment, so it is shown none. */
static bool prepare_text(weir_config_file *self, weir_error *err)
{
    char *text = self->bare, quote = 0;
    size_t depth = 0, opened_at = 0, quoted_at = 0;
    /* After a quote that is missing, the rest pair up wrongly. The first to pass a line's end is
     * the likeliest to lack its partner. */
    size_t overrun_at = SIZE_MAX;
    for (size_t at = 0; at < self->source->size; at++) {
        for (size_t i = at, past = quote ? at : at + comment_size(text, at); i < past; i++)
            text[i] = text[i] == '\n' ? '\n' : ' ';
        if (!text[at])
            return weir_fail_at(err, span_at(self, at, 1), "the file is not text");
        if (quote != '\'' && strncmp(text + at, "${", 2) == 0 && !check_variable(self, at, err))
            return false;
        if (quote && text[at] == '\n')
            overrun_at = WEIR_MIN(overrun_at, quoted_at);
        if (quote && text[at] == '\\')
            at++;
        else if (quote)
            quote = text[at] == quote ? 0 : quote;
        else if (text[at] == '"' || text[at] == '\'')
            quote = text[quoted_at = at];
        else if (text[at] == '{' && depth++ == 0)
            opened_at = at;
        else if (text[at] == '}' && depth > 0)
            depth--;
    }
    if (quote)
        return weir_fail_at(err, span_at(self, WEIR_MIN(overrun_at, quoted_at), 1),
                            "this quote is never closed");
    return depth == 0 ||
           weir_fail_at(err, span_at(self, opened_at, 1), "this brace is never closed");
}

static void suggest_key(cfg_t *section, const char *typed, weir_error *err)
{
    weir_guess guess = {.typed = typed};
    for (const cfg_opt_t *option = section->opts; option->name; option++)
        weir_guess_offer(&guess, option->name);
    weir_error_suggest(err, &guess);
}

/* Whether the word follows a value without quotes, as in `retain = 1 day`. */
static bool continues_a_value(const char *text, size_t at)
{
    while (at && strchr(" \t", text[at - 1]))
        at--;
    while (at && !strchr(" \t\n={}\"'", text[at - 1]))
        at--;
    while (at && strchr(" \t", text[at - 1]))
        at--;
    return at && text[at - 1] == '=';
}

static void explain_stray(const weir_config_file *self, cfg_t *section, const char *word,
                          weir_span span)
{
    const char *after = self->bare + span.offset + span.size, *colon = strchr(word, ':');
    if (colon)
        weir_error_hint(self->err, "write %.*s = VALUE", (int)(colon - word), word);
    else if (after[strspn(after, " \t")] != '=' && continues_a_value(self->bare, span.offset))
        weir_error_hint(self->err, "put a value that has spaces in \"double quotes\"");
    else
        suggest_key(section, word, self->err);
}

static void on_error(cfg_t *section, const char *format, va_list arguments)
{
    weir_config_file *self = parsing;
    if (self->failed)
        return;
    self->failed = true;
    char text[512], word[128] = "";
    vsnprintf(text, sizeof text, format, arguments);
    sscanf(text, "%*[^']'%127[^']", word);
    weir_span span = span_on_line(self, section->line, word);
    if (strstr(text, "no such option")) {
        weir_fail_at(self->err, span, "there is no setting \"%s\" here", word);
        explain_stray(self, section, word, span);
    } else {
        weir_fail_at(self->err, span, "%s", text);
    }
}

static const sighting *find_sighting(const weir_config_file *self, const cfg_t *section,
                                     const char *key)
{
    /* A section's settings lie together, but the top's are spread over the file. */
    for (size_t i = self->sightings.count; i-- > 0;) {
        const sighting *one = &self->sightings.items[i];
        if (one->section == section && strcmp(one->key, key) == 0)
            return one;
    }
    return NULL;
}

static int on_value(cfg_t *section, cfg_opt_t *option, const char *value, void *result)
{
    weir_config_file *self = parsing;
    *(const char **)result = value;
    if (!find_sighting(self, section, option->name)) {
        WEIR_PUSH(self->arena, self->sightings, (sighting){section, option->name, section->line});
    } else if (cfg_opt_size(option) == 1) { /* Else it is a later item of a list. */
        cfg_error(section, "'%s' is set twice", option->name);
        return -1;
    }
    return 0;
}

static cfg_opt_t *describe(weir_arena *arena, const weir_section *kind)
{
    WEIR_LIST(cfg_opt_t) options = {0};
    for (size_t i = 0; i < kind->options.count; i++) {
        const weir_option *row = &kind->options.rows[i];
        cfg_opt_t option = CFG_STR_CB(row->name, NULL, CFGF_NODEFAULT, on_value);
        option.flags |= row->type == WEIR_OPTION_LIST ? CFGF_LIST : 0;
        WEIR_PUSH(arena, options, option);
    }
    for (const weir_section *const *member = kind->members; member && *member; member++) {
        int flags = (*member)->titled ? CFGF_MULTI | CFGF_TITLE | CFGF_NO_TITLE_DUPES : CFGF_NONE;
        cfg_opt_t section = CFG_SEC((*member)->name, describe(arena, *member), flags);
        WEIR_PUSH(arena, options, section);
    }
    WEIR_PUSH(arena, options, (cfg_opt_t)CFG_END());
    return options.items;
}

static bool parse(weir_config_file *self, const char *path, const weir_section *top,
                  weir_error *err)
{
    weir_text text;
    if (!weir_read_small_file(self->arena, path, MOST_FILE_BYTES, &text, err))
        return false;
    if (strncmp(text.bytes, "\xff\xfe", 2) == 0 || strncmp(text.bytes, "\xfe\xff", 2) == 0) {
        weir_fail(err, "%s: the file is in UTF-16", path);
        return weir_error_hint(err, "save the file as UTF-8 text");
    }
    if (strncmp(text.bytes, "\ufeff", 3) == 0)
        text = (weir_text){text.bytes + 3, text.size - 3};
    self->source = WEIR_NEW(self->arena, weir_source_text, 1);
    *self->source =
        (weir_source_text){weir_arena_format(self->arena, "%s", path), text.bytes, text.size};
    self->bare = weir_arena_text(self->arena, text.bytes, text.size);
    for (size_t at = 0; at <= text.size; at++)
        if (at == 0 || text.bytes[at - 1] == '\n')
            WEIR_PUSH(self->arena, self->line_starts, at);
    if (!prepare_text(self, err))
        return false;

    parsing = self;
    self->top = cfg_init(describe(self->arena, top), CFGF_NONE);
    WEIR_ASSERT(self->top);
    cfg_set_error_function(self->top, on_error);
    bool parsed = cfg_parse_buf(self->top, self->bare) == CFG_SUCCESS;
    parsing = NULL;
    return !self->failed && (parsed || weir_fail(err, "%s is not a cluster file", path));
}

weir_config_file *weir_config_file_open(weir_arena *arena, const char *path,
                                        const weir_section *top, weir_error *err)
{
    weir_config_file *self = WEIR_NEW(arena, weir_config_file, 1);
    self->arena = arena;
    self->err = err;
    if (!parse(self, path, top, err))
        weir_config_file_destroy(&self);
    return self;
}

void weir_config_file_destroy(weir_config_file **self_p)
{
    if (*self_p && (*self_p)->top)
        cfg_free((*self_p)->top);
    *self_p = NULL;
}

cfg_t *weir_config_file_top(const weir_config_file *self)
{
    return self->top;
}

weir_span weir_config_file_span(const weir_config_file *self, cfg_t *section, const char *key)
{
    const sighting *seen = key ? find_sighting(self, section, key) : NULL;
    if (seen)
        return span_on_line(self, seen->line, key);
    /* A section knows only the line that it ends on. */
    for (int line = section->line; cfg_title(section) && line > 0; line--) {
        weir_span kind = span_on_line(self, line, cfg_name(section));
        weir_span title = span_on_line(self, line, cfg_title(section));
        if (strncmp(self->bare + kind.offset, cfg_name(section), strlen(cfg_name(section))) == 0 &&
            title.offset > kind.offset)
            return title;
    }
    return span_on_line(self, section == self->top ? 1 : section->line, "");
}

bool weir_config_file_fill(weir_config_file *self, cfg_t *section, const weir_section *kind,
                           void *target, weir_error *err)
{
    weir_options_init(&kind->options, target);
    for (size_t i = 0; i < kind->options.count; i++) {
        const weir_option *row = &kind->options.rows[i];
        for (unsigned n = 0; n < cfg_size(section, row->name); n++) {
            const char *value =
                weir_arena_format(self->arena, "%s", cfg_getnstr(section, row->name, n));
            if (row->type == WEIR_OPTION_LIST)
                WEIR_PUSH(self->arena, *(weir_strings *)((char *)target + row->offset), value);
            else if (!weir_options_set(&kind->options, target, row->name, value, err))
                return weir_error_place(err, weir_config_file_span(self, section, row->name));
        }
    }
    return true;
}
