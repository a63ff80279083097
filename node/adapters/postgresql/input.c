/* The postgresql:// input: a capture, or with follow=false a table that is read once. */
#include <string.h>

#include "node/adapters/postgresql/capture.h"
#include "node/adapters/postgresql/source_publication.h"
#include "node/adapters/postgresql/table_reader.h"

enum { LONGEST_SLOT = 63 - (sizeof WEIR_INSERTS_SUFFIX - 1) };

#define ROW(key, kind, ...)                                          \
    {                                                                \
        .name = #key, .type = WEIR_SETTING_##kind,                   \
        .offset = offsetof(weir_pg_input_settings, key), __VA_ARGS__ \
    }

static const weir_setting settings[] = {
    ROW(table, TEXT,
        .help = "the table, as SQL names it; for a plain copy, several with commas between, or "
                "patterns"),
    ROW(follow, FLAG, .initial = "true",
        .help = "if false, a table or view is read once, like a file"),
    ROW(filter, TEXT, .help = "a condition in PostgreSQL's SQL, which rows must meet"),
    ROW(columns, TEXT,
        .help = "for a plain copy or follow=false: the columns to take, with commas between"),
    ROW(pushdown, FLAG, .initial = "true",
        .help = "whether the source leaves out the columns and rows that are not wanted"),
    ROW(slot, TEXT,
        .help = "the name of the replication slot; by default from the path of --state"),
    ROW(user, TEXT, .help = "the user"),
    ROW(password, TEXT, .secret = true, .help = "the user's password"),
    ROW(subscriptions, TEXT, .help = "set by Weir: what the capture takes"),
    ROW(steered, FLAG, .initial = "false", .help = "set by Weir: commands steer the capture"),
    {0},
};

static bool check(weir_adapter_call *call)
{
    const weir_pg_input_settings *given = call->settings;
    size_t size = given->slot ? strspn(given->slot, "abcdefghijklmnopqrstuvwxyz0123456789_") : 0;
    if (given->slot && (size == 0 || size > LONGEST_SLOT || given->slot[size])) {
        call->fail(call, "\"%s\" cannot be the name of a slot", given->slot);
        return call->hint(call, "use up to %d lower-case letters, digits and \"_\"", LONGEST_SLOT);
    }
    if (!weir_pg_check_properties(call, settings, NULL))
        return false;
    if (given->table || (given->subscriptions && given->follow))
        return true;
    call->fail(call, "it names no table");
    return call->hint(call, "add ?table=NAME");
}

static bool follows(const void *given)
{
    return ((const weir_pg_input_settings *)given)->follow;
}

static bool open_input(weir_adapter_call *call, weir_feed *feed)
{
    const weir_pg_input_settings *given = call->settings;
    if (given->follow && !given->subscriptions)
        return call->fail(call, "a table that is followed must be its input's only source");
    return given->follow ? weir_capture_open(call, feed) : weir_pg_table_open(call, feed);
}

static bool read_input(weir_adapter_call *call, weir_feed *feed)
{
    return follows(call->settings) ? weir_capture_read(call, feed) : weir_pg_table_read(call, feed);
}

static bool release_input(weir_adapter_call *call, weir_string position)
{
    return !follows(call->settings) || weir_capture_release(call, position);
}

static void close_input(weir_adapter_call *call)
{
    if (follows(call->settings))
        weir_capture_close(call);
    else
        weir_pg_table_close(call);
}

WEIR_INPUT_ADAPTER(postgresql) = {
    .abi_version = WEIR_ABI_VERSION,
    .facts = {.usage = "postgresql://USER@HOST:PORT/DATABASE?table=TABLE",
              .summary = "reads a table's rows, and then its changes",
              .guarantee = WEIR_GUARANTEE_EXACTLY_ONCE,
              .settings = settings,
              .settings_size = sizeof(weir_pg_input_settings),
              .takes_properties = true},
    .check = check,
    .has_transactions = follows,
    .open = open_input,
    .read = read_input,
    .release = release_input,
    .close = close_input,
};
