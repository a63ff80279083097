/* Loads a stream function from its library. */
#include <stdlib.h>

#include "node/functions/runner.h"

static bool check_callbacks(const weir_stream_plugin *self, weir_error *err)
{
    const weir_stream_function *function = self->function;
    if (!function->start || !function->instant)
        return weir_fail(err, "stream function \"%s\" needs both `start` and `instant`",
                         self->name);
    if (!function->save != !function->restore)
        return weir_fail(err, "stream function \"%s\" needs both `save` and `restore`, or neither",
                         self->name);
    return true;
}

weir_stream_plugin *weir_stream_plugin_load(const char *name, weir_schema returns,
                                            const char *library_path, weir_error *err)
{
    weir_stream_plugin *self = weir_alloc(sizeof *self);
    self->name = name;
    self->returns = returns;
    self->function =
        weir_library_find(library_path, WEIR_LIBRARY_STREAM, name, &self->library, err);
    if (!self->function || !check_callbacks(self, err))
        weir_stream_plugin_destroy(&self);
    return self;
}

void weir_stream_plugin_destroy(weir_stream_plugin **self_p)
{
    if (*self_p)
        weir_library_close((*self_p)->library);
    free(*self_p);
    *self_p = NULL;
}

const char *weir_stream_plugin_name(const weir_stream_plugin *self)
{
    return self->name;
}

bool weir_stream_plugin_lags(const weir_stream_plugin *self)
{
    return self->function->advance;
}
