#include "tests/sim/trace.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "core/log.h"
#include "tests/sim/fake.h"
#include "tests/sim/process.h"

static sim_outcome *result;
static sim_verbosity wanted;
static FILE *lines;

static ssize_t take_printed(void *context, const char *bytes, size_t size)
{
    (void)context;
    for (const char *at = bytes, *end; at < bytes + size; at = end + 1) {
        end = memchr(at, '\n', (size_t)(bytes + size - at));
        end = end ? end : bytes + size;
        SIM_NOTE("| %.*s", (int)(end - at), at);
        if (strncmp(at, "hint:", WEIR_MIN((size_t)(end - at), strlen("hint:"))) != 0)
            snprintf(result->last_line, sizeof result->last_line, "%.*s", (int)(end - at), at);
    }
    return (ssize_t)size;
}

void sim_trace_start(sim_outcome *outcome, sim_verbosity verbosity)
{
    result = outcome;
    wanted = verbosity;
    lines = stdout;
    stdout = stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = take_printed});
    setlinebuf(lines);
    setlinebuf(stdout);
}

/* The log has one name and level for the whole program, and the trace says who speaks. */
SIM_FAKE(void, weir_log_start, const char *name, weir_log_level least)
{
    (void)name, (void)least;
    SIM_REAL(weir_log_start)("log", sim_tracing(SIM_EVENTS) ? WEIR_LOG_DEBUG : WEIR_LOG_WARNING);
}

bool sim_tracing(sim_verbosity verbosity)
{
    return wanted >= verbosity;
}

void sim_trace_mix(const void *bytes, size_t size)
{
    result->hash = XXH3_64bits_withSeed(bytes, size, result->hash);
}

void sim_trace_line(const char *format, ...)
{
    fprintf(lines, "%11.6f %-10s ", (double)sim_now() / WEIR_SECOND,
            sim_self() ? sim_self()->name : "");
    va_list arguments;
    va_start(arguments, format);
    vfprintf(lines, format, arguments);
    va_end(arguments);
    fputc('\n', lines);
}

void sim_outcome_count(sim_outcome *outcome, const char *name, int64_t count)
{
    sim_tally *tally = outcome->tallies;
    while (*tally->name && strcmp(tally->name, name) != 0)
        WEIR_ASSERT(++tally < outcome->tallies + WEIR_LENGTH(outcome->tallies) - 1);
    snprintf(tally->name, sizeof tally->name, "%s", name);
    tally->count += count;
}

void sim_count(const char *name, int64_t count)
{
    sim_outcome_count(result, name, count);
}

void sim_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result->failure, sizeof result->failure, format, arguments);
    va_end(arguments);
    SIM_NOTE("FAILED: %s", result->failure);
    _exit(1);
}

/* What killed processes held is never freed, so there is no looking for leaks. */
void sim_pass(void)
{
    result->passed = true;
    _exit(0);
}
