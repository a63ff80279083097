#include "tests/sim/follower.h"

#include <string.h>

#include "tests/sim/process.h"
#include "tests/sim/trace.h"

typedef struct {
    const char *name;
    weir_buffer seen;
} follower;

/* Whether the lines from the one that holds that byte on all start with the same time. */
static bool is_one_instant(weir_buffer *seen, size_t from)
{
    const char *text = weir_buffer_string(seen), *line = text + from;
    while (line > text && line[-1] != '\n')
        line--;
    size_t time_size = strcspn(line, ",") + 1;
    for (const char *next = line; (next = strchr(next, '\n')) && *++next;)
        if (strncmp(line, next, WEIR_MIN(time_size, strlen(next))) != 0)
            return false;
    return true;
}

/* When the power fails, a reader on that machine starts again from what is left. */
static void on_change(sim_node *file, size_t offset, size_t size, bool crashed)
{
    follower *self = file->context;
    if (offset > self->seen.size)
        return;
    size_t same = offset, past = offset + size;
    while (same < WEIR_MIN(past, self->seen.size) &&
           file->bytes.bytes[same] == self->seen.bytes[same])
        same++;
    if (same < self->seen.size && (size == 0 || same < past)) {
        if (!crashed && !is_one_instant(&self->seen, same))
            sim_fail("%s %s %s from byte %zu of %zu, which is more than its last instant",
                     sim_self()->name, size ? "changes" : "cuts", self->name, same,
                     self->seen.size);
        self->seen.size = same;
    }
    if (past > self->seen.size)
        weir_buffer_append(&self->seen, file->bytes.bytes + self->seen.size,
                           past - self->seen.size);
}

static void on_link(sim_node *folder, const char *name, sim_node *node)
{
    const char *extension = strrchr(name, '.');
    if (!extension || strcmp(extension, ".csv") != 0)
        return;
    const sim_node *old = sim_folder_find(folder, name);
    if (old && old->bytes.size)
        sim_fail("%s takes %s away from its readers", sim_self()->name, name);
    if (!node)
        return;
    follower *self = node->context = weir_alloc(sizeof *self);
    self->name = weir_strdup(name);
    node->on_change = on_change;
    on_change(node, 0, node->bytes.size, false);
}

void sim_follow(sim_node *folder)
{
    folder->on_link = on_link;
}
