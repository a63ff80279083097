/* node/adapters/postgresql/table_reader.h: a table or view, read once, as a file would be. */
#pragma once
#include "weir.h"

bool weir_pg_table_open(weir_adapter_call *call, weir_feed *feed);
bool weir_pg_table_read(weir_adapter_call *call, weir_feed *feed);
void weir_pg_table_close(weir_adapter_call *call);
