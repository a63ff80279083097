/* coordination/config/config_reader.h: what the readers of the cluster file's sections share. */
#pragma once
#include "coordination/config/config.h"
#include "coordination/config/config_file.h"

#define WEIR_CONFIG_ROW(owner, key, kind, field, ...)                                            \
    {                                                                                            \
        .name = (key), .type = WEIR_OPTION_##kind, .offset = offsetof(owner, field), __VA_ARGS__ \
    }

typedef struct {
    weir_arena *arena;
    weir_config_file *file;
    weir_config *config;
} weir_config_reader;

/* Fills the target from a section that has a title, which must be fit to be a name. */
bool weir_config_read_named(const weir_config_reader *self, cfg_t *section,
                            const weir_section *kind, void *target, const char **name,
                            weir_span *span, weir_error *err);
bool weir_config_check_hosts(const weir_config *config, const weir_strings *names, weir_span span,
                             weir_error *err);

extern const weir_section weir_source_section, weir_subscription_section;
/* After the hosts and groups: reads both of those, and adds the groups that they stand for. */
bool weir_config_read_replication(const weir_config_reader *self, weir_error *err);

extern const weir_section weir_console_section, weir_dashboard_section;
bool weir_config_read_console(const weir_config_reader *self, weir_error *err);
