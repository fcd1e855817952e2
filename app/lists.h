/* --list-devices and --list-filters, on standard output. */
#ifndef TP_APP_LISTS_H
#define TP_APP_LISTS_H

#include "tilepipe.h"

bool app_list_devices(bool json, tp_error *error);
bool app_list_filters(bool json, tp_error *error);

#endif
