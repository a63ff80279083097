/* node/adapters/module.h: finds the adapters of weir.h: those that are built in, the modules beside
 * the program, and users' plug-ins. A library stays loaded. Any thread may find a module, but only
 * the one that plans may find a plug-in. */
#pragma once
#include "node/adapters/uri.h"
#include "weir.h"

/* Where `plugin:NAME` is, for this process. Until it is set there are no plug-ins. */
void weir_module_set_plugin_folder(const char *folder);

/* Their errors name only the scheme or the plug-in, since the rest may hold a password. */
const weir_input_adapter *weir_module_find_input(const weir_uri *uri, weir_error *err);
const weir_output_adapter *weir_module_find_output(const weir_uri *uri, weir_error *err);

/* Something else that a scheme's module exports, whose name must start with `weir_module_`. */
const void *weir_module_find_symbol(const char *scheme, const char *name, weir_error *err);

/* A module whose settings name columns exports one, as weir_module_check_columns, so that a wrong
 * name is found before anything runs. */
typedef bool weir_columns_check(const void *settings, weir_heading heading, weir_error *err);

/* The schemes that Weir comes with, but for files. It ends with NULL. */
extern const char *const weir_module_schemes[];
