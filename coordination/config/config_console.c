/* coordination/config/config_console.c: the `console` and `dashboard` sections. */
#include <string.h>

#include "coordination/config/address.h"
#include "coordination/config/config_reader.h"

#define ROW WEIR_CONFIG_ROW

const char *const weir_chart_types[] = {"table", "line", "bar", NULL};

static const weir_option console_rows[] = {
    ROW(weir_console_config, "enabled", FLAG, enabled, .initial = "true",
        .help = "whether each host serves the console, `/metrics` and `/health` on `port + 3`"),
    ROW(weir_console_config, "address", TEXT, address,
        .help = "the IP address that it listens on, such as `0.0.0.0`; by default the host's own"),
    ROW(weir_console_config, "names", LIST, names,
        .help = "more host names that it answers to, such as a proxy's"),
};

static const weir_option dashboard_rows[] = {
    ROW(weir_dashboard_config, "title", TEXT, title, .help = "its heading; by default its name"),
};

static const weir_option chart_rows[] = {
    ROW(weir_chart_config, "stream", TEXT, stream, .help = "the `GROUP.QUERY` that it shows"),
    ROW(weir_chart_config, "type", CHOICE, type, .initial = "table", .choices = weir_chart_types,
        .help = "how it is drawn"),
    ROW(weir_chart_config, "title", TEXT, title, .help = "its heading; by default its name"),
    ROW(weir_chart_config, "x", TEXT, x, .help = "the column along the bottom"),
    ROW(weir_chart_config, "y", LIST, y, .help = "the columns of numbers that are drawn"),
    ROW(weir_chart_config, "by", TEXT, by, .help = "a column whose values each get a series"),
    ROW(weir_chart_config, "rows", INTEGER, rows, .initial = "1000", .least = 1, .most = 10000,
        .help = "how many of the last rows it shows"),
};

static const weir_section chart_section = {"chart", WEIR_OPTIONS(chart_rows), true, NULL};
const weir_section weir_console_section = {"console", WEIR_OPTIONS(console_rows), false, NULL};
const weir_section weir_dashboard_section = {"dashboard", WEIR_OPTIONS(dashboard_rows), true,
                                             (const weir_section *const[]){&chart_section, NULL}};

static bool read_chart(const weir_config_reader *self, cfg_t *section, weir_dashboard_config *board,
                       weir_error *err)
{
    weir_chart_config chart = {
        .stream_span = weir_config_file_span(self->file, section, "stream"),
        .x_span = weir_config_file_span(self->file, section, "x"),
        .y_span = weir_config_file_span(self->file, section, "y"),
        .by_span = weir_config_file_span(self->file, section, "by"),
    };
    if (!weir_config_read_named(self, section, &chart_section, &chart, &chart.name, &chart.span,
                                err))
        return false;
    if (!chart.stream) {
        weir_fail_at(err, chart.span, "chart \"%s\" has no stream", chart.name);
        return weir_error_hint(err, "add stream = \"GROUP.QUERY\"");
    }
    WEIR_PUSH(self->arena, board->charts, chart);
    return true;
}

static bool read_dashboard(const weir_config_reader *self, cfg_t *section, weir_error *err)
{
    weir_dashboard_config board = {0};
    if (!weir_config_read_named(self, section, &weir_dashboard_section, &board, &board.name,
                                &board.span, err))
        return false;
    for (unsigned i = 0; i < cfg_size(section, "chart"); i++)
        if (!read_chart(self, cfg_getnsec(section, "chart", i), &board, err))
            return false;
    if (board.charts.count == 0) {
        weir_fail_at(err, board.span, "dashboard \"%s\" has no chart", board.name);
        return weir_error_hint(err, "add one, such as: chart all { stream = \"GROUP.QUERY\" }");
    }
    WEIR_PUSH(self->arena, self->config->dashboards, board);
    return true;
}

static bool read_console(const weir_config_reader *self, cfg_t *section, weir_error *err)
{
    weir_console_config *console = &self->config->console;
    if (!weir_config_file_fill(self->file, section, &weir_console_section, console, err))
        return false;
    if (console->address && !weir_address_is_any(console->address) &&
        !(console->address = weir_address_normal(self->arena, console->address, err)))
        return weir_error_place(err, weir_config_file_span(self->file, section, "address"));
    for (size_t i = 0; i < console->names.count; i++) {
        if (!strpbrk(console->names.items[i], ":/ "))
            continue;
        weir_fail_at(err, weir_config_file_span(self->file, section, "names"),
                     "\"%s\" is not a host name", console->names.items[i]);
        return weir_error_hint(err, "give it with no scheme or port, as in weir.example.com");
    }
    return true;
}

bool weir_config_read_console(const weir_config_reader *self, weir_error *err)
{
    cfg_t *top = weir_config_file_top(self->file);
    for (unsigned i = 0; i < cfg_size(top, "dashboard"); i++)
        if (!read_dashboard(self, cfg_getnsec(top, "dashboard", i), err))
            return false;
    return read_console(self, cfg_getsec(top, "console"), err);
}
