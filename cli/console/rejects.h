/* cli/console/rejects.h: the last records that a group has rejected. */
#pragma once
#include "cli/console/inquiry.h"
#include "coordination/config/settings.h"
#include "coordination/registry/deployment.h"

enum { WEIR_REJECTS_SHOWN = 100 };

/* Adds a line of a rejects file to a list, with its record cut short, and drops the oldest past
 * that many. A line that is not whole, or is there already, is passed over. Any thread. */
void weir_rejects_add(json_t *list, weir_text line);

/* Asks the broker of each host that the group has run on for the end of its files. It keeps nothing
 * of its arguments. */
weir_question weir_rejects_question(const weir_settings *settings, const weir_registry *registry,
                                    const weir_deployment *group);
