/* --list-devices and --list-filters, on standard output. */
#ifndef TP_APP_LISTS_H
#define TP_APP_LISTS_H

#include "tilepipe.h"

bool app_list_devices(tp_error *error);
bool app_list_filters(tp_error *error);

#endif
