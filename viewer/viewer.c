#include "viewer/viewer.h"

#include "base/common.h"

viewer_result viewer_show(const viewer_request *request, tp_error *error)
{
    (void)request;
    tp_error_set(error, TP_FAILED, "cannot open a window");
    return VIEWER_UNAVAILABLE;
}
