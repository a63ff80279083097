/* core/secret.h: tells which parts of a URI must stay out of messages. Pure functions. */
#pragma once
#include "core/types.h"

/* Whether an option's name, such as `sasl.password`, says that its value is a secret. */
bool weir_secret_is_likely(const char *name);
/* Whether that byte of a user's text is part of a URI's password, or of such an option's value. */
bool weir_secret_covers(weir_text text, size_t offset);
