#include "node/cql/parameters.h"

#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "node/cql/lexer.h"
#include "node/cql/parser.h"
#include "node/cql/scan.h"

typedef struct {
    const char *name, *value;
    bool must_be_used, used;
} parameter;

struct weir_parameters {
    weir_arena *arena;
    WEIR_LIST(parameter) given;
    WEIR_LIST(const char *) defaulted; /* names that the text asked for in vain, for hints */
};

enum { MOST_PARAMETERS = 4096 };

weir_parameters *weir_parameters_new(void)
{
    weir_parameters *self = weir_alloc(sizeof *self);
    self->arena = weir_arena_new();
    return self;
}

void weir_parameters_destroy(weir_parameters **self_p)
{
    if (*self_p)
        weir_arena_destroy(&(*self_p)->arena);
    free(*self_p);
    *self_p = NULL;
}

static parameter *find(weir_parameters *self, const char *name)
{
    for (size_t i = 0; i < self->given.count; i++)
        if (!strcasecmp(self->given.items[i].name, name))
            return &self->given.items[i];
    return NULL;
}

static const char *trimmed(weir_arena *arena, const char *from, const char *to)
{
    weir_text text = weir_text_trim((weir_text){from, (size_t)(to - from)});
    return weir_arena_text(arena, text.bytes, text.size);
}

static bool assign(weir_parameters *self, const char *assignment, bool must_be_used,
                   weir_error *err)
{
    const char *equals = strchr(assignment, '=');
    const char *name = equals ? trimmed(self->arena, assignment, equals) : "";
    if (!name[0] || name[weir_scan_name(name)]) {
        weir_fail(err, "\"%.80s\" does not set a parameter", assignment);
        return weir_error_hint(err, "write NAME=VALUE, with letters, digits and _ in the name");
    }
    parameter fresh = {.name = name,
                       .value = trimmed(self->arena, equals + 1, strchr(equals, '\0')),
                       .must_be_used = must_be_used};
    parameter *earlier = find(self, name);
    if (earlier)
        *earlier = fresh;
    else if (self->given.count < MOST_PARAMETERS)
        WEIR_PUSH(self->arena, self->given, fresh);
    else
        return weir_fail(err, "there are more than %d parameters", MOST_PARAMETERS);
    return true;
}

bool weir_parameters_set(weir_parameters *self, const char *assignment, weir_error *err)
{
    return assign(self, assignment, true, err);
}

bool weir_parameters_load(weir_parameters *self, const char *path, weir_error *err)
{
    const weir_source_text *file = weir_cql_read(self->arena, path, err);
    if (!file || !(file = weir_lexer_prepare(self->arena, file, err)))
        return false;
    for (size_t at = 0, size; at < file->size; at += size + 1) {
        size = strcspn(file->text + at, "\r\n");
        const char *line = trimmed(self->arena, file->text + at, file->text + at + size);
        bool skipped = !line[0] || line[0] == '#' || !strncmp(line, "--", 2);
        if (!skipped && !assign(self, line, false, err))
            return weir_error_place(err, (weir_span){file, (uint32_t)at, (uint32_t)size});
    }
    return true;
}

size_t weir_parameters_count(const weir_parameters *self)
{
    return self->given.count;
}

const char *weir_parameters_assignment(const weir_parameters *self, size_t index)
{
    WEIR_ASSERT(index < self->given.count);
    const parameter *given = &self->given.items[index];
    return weir_arena_format(self->arena, "%s=%s", given->name, given->value);
}

const char *weir_parameters_use(weir_parameters *self, const char *name)
{
    parameter *given = find(self, name);
    if (!given) {
        WEIR_PUSH(self->arena, self->defaulted, weir_arena_string(self->arena, name));
        return NULL;
    }
    given->used = true;
    return given->value;
}

bool weir_parameters_check_used(const weir_parameters *self, weir_error *err)
{
    for (size_t i = 0; i < self->given.count; i++) {
        const parameter *given = &self->given.items[i];
        if (given->used || !given->must_be_used)
            continue;
        weir_guess guess = {.typed = given->name};
        for (size_t j = 0; j < self->defaulted.count; j++)
            weir_guess_offer(&guess, self->defaulted.items[j]);
        weir_fail(err, "parameter \"%s\" is given, but the CQL has no ${%s}", given->name,
                  given->name);
        weir_error_suggest(err, &guess);
        return false;
    }
    return true;
}
