#include "node/functions/scalar.h"

#include <stdlib.h>
#include <string.h>

#include "core/buffer.h"
#include "node/functions/library.h"

struct weir_scalar_plugin {
    void *library;
    const weir_scalar_function *function;
    weir_attribute arg_types[WEIR_MOST_ARGS];
    size_t arg_count;
    weir_type result;
};

static weir_type_spelling kind_name(weir_kind kind)
{
    if (kind < WEIR_KIND_BOOLEAN || kind > WEIR_KIND_INTERVAL)
        return (weir_type_spelling){"no known type"};
    if (kind == WEIR_KIND_DECIMAL)
        return (weir_type_spelling){"DECIMAL"};
    return weir_type_name((weir_type){.kind = (weir_type_kind)kind});
}

/* A wrong declaration would have the function read one type's bytes as another's. */
static bool check_types(const weir_scalar_function *function, const char *name,
                        const weir_type *arg_types, size_t arg_count, weir_type result,
                        weir_error *err)
{
    bool same = function->result == (weir_kind)result.kind;
    weir_buffer list = {0};
    size_t count = 0;
    for (; count < WEIR_MOST_ARGS && function->args[count]; count++) {
        same &= count < arg_count && function->args[count] == (weir_kind)arg_types[count].kind;
        weir_buffer_print(&list, "%s%s", count ? ", " : "", kind_name(function->args[count]).text);
    }
    same &= count == arg_count;
    if (!same) {
        weir_fail(err, "function \"%s\" has other types in its library", name);
        weir_error_hint(err, "declare it as %s(%s) RETURNS %s", name, weir_buffer_string(&list),
                        kind_name(function->result).text);
    }
    weir_buffer_free(&list);
    return same && (function->run || weir_fail(err, "function \"%s\" has no `run`", name));
}

weir_scalar_plugin *weir_scalar_plugin_load(const char *name, const weir_type *arg_types,
                                            size_t arg_count, weir_type result,
                                            const char *library_path, weir_error *err)
{
    weir_scalar_plugin *self = weir_alloc(sizeof *self);
    self->function =
        weir_library_find(library_path, WEIR_LIBRARY_SCALAR, name, &self->library, err);
    if (!self->function || !check_types(self->function, name, arg_types, arg_count, result, err)) {
        weir_scalar_plugin_destroy(&self);
        return NULL;
    }
    for (size_t i = 0; i < arg_count; i++)
        self->arg_types[i] = weir_attribute_of("", arg_types[i]);
    self->arg_count = arg_count;
    self->result = result;
    return self;
}

void weir_scalar_plugin_destroy(weir_scalar_plugin **self_p)
{
    if (*self_p)
        weir_library_close((*self_p)->library);
    free(*self_p);
    *self_p = NULL;
}

/* Its address is that of `call`. */
typedef struct {
    weir_scalar_call call;
    const weir_scalar_job *job;
} hosted_call;

static char *allocate(weir_scalar_call *call, size_t size)
{
    return weir_arena_take(((hosted_call *)call)->job->text, size);
}

static void fault(weir_scalar_call *call, size_t row, const char *what)
{
    const weir_scalar_job *job = ((hosted_call *)call)->job;
    if (row < job->count)
        job->fault(job->context, row, what && *what ? what : "failed function");
}

static void check_results(weir_type type, const weir_scalar_job *job)
{
    weir_column out = job->out;
    for (size_t row = 0; row < job->count; row++) {
        out.nulls[row] = out.nulls[row] != 0;
        if (!out.nulls[row] && !weir_value_is_valid(type, weir_column_get(&out, row)))
            job->fault(job->context, row, "invalid result");
        if (out.storage == WEIR_STORE_TEXT && (out.nulls[row] || !out.texts[row].size))
            out.texts[row] = (weir_text){"", 0};
    }
}

void weir_scalar_plugin_run(const weir_scalar_plugin *self, const weir_scalar_job *job)
{
    weir_vector args[WEIR_MOST_ARGS] = {0};
    uint8_t *no_nulls = WEIR_NEW(job->scratch, uint8_t, job->count);
    for (size_t i = 0; i < self->arg_count; i++)
        args[i] = weir_vector_of(job->args[i], no_nulls);
    memset(job->out.values, 0, job->count * weir_storage_width(job->out.storage));
    hosted_call hosted = {
        .call =
            {
                .count = job->count,
                .arg_types = {self->arg_types, self->arg_count},
                .args = args,
                .result_type = weir_attribute_of("", self->result),
                .result = weir_vector_of(job->out, NULL),
                .allocate = allocate,
                .fault = fault,
            },
        .job = job,
    };
    self->function->run(&hosted.call);
    check_results(self->result, job);
}
