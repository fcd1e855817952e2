/* What a build without GLFW has for a window. */
#include "viewer/viewer.h"

viewer_result viewer_show(const viewer_args *args, tp_error *error)
{
    (void)args;
    tp_error_set(error, TP_FAILED,
                 "this build has no window; install GLFW (libglfw3-dev) and build again");
    return VIEWER_UNAVAILABLE;
}
